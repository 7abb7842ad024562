"""Python's cycle collector, set for a server. A collection stops every thread while it walks its objects."""

import gc

_YOUNG_OBJECTS = 1000
_DUE, _OVERDUE = 1000, 10_000  # collections of the young since the last of everything


def calm() -> None:
    """Call once all is loaded. The young are then collected a few at a time, and the old hardly ever but by `tidy`."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, 1, _OVERDUE)


def tidy() -> None:
    """Call when no large request is in memory. Left to itself, Python collects the old just when there are most."""
    if gc.get_count()[2] >= _DUE:
        gc.collect()
