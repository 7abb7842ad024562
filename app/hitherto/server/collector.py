"""Python's cycle collector, set for a server."""

import gc


def calm() -> None:
    """Call once all is loaded. By default it walks every module again and again, a sixth of an import's Python time."""
    gc.freeze()
    gc.set_threshold(50_000)
