"""An archive has no keyed hashes. So for each state it says what the claim's names meant, from which they are made."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from hitherto.core.memory.identity import Meant, identify, object_key, subject_key
from hitherto.core.memory.model import Item, State
from hitherto.infra.hashing import Hasher
from hitherto.text.names import fold


class Meanings:
    """`names` are those of the space's entities and aliases, of which one is canonical for any group."""

    def __init__(self, hasher: Hasher, names: Iterable[str], *, folds: bool) -> None:
        self._hasher, self._folds = hasher, folds
        spellings = {spelling for name in names for spelling in (name, fold(name))}
        self._by_key = {key(hasher, name): name for name in spellings for key in (subject_key, object_key)}

    def of(self, claim: Item, stored: dict[str, Any]) -> Meant:
        subject, value = stored["subject_key"], stored["object_key"]
        # A name that has been erased since still groups the past, under a stand-in.
        subjects = (None, self._by_key.get(subject), f"#{subject}")
        values = (None, self._by_key.get(value), f"#{value}")
        made = State(0, 0, "", None, 0, 0)
        for folds, entity in product((self._folds, not self._folds), subjects[:2]):
            if identify(self._hasher, claim, made, Meant(folds, entity)).slot == stored["slot"]:
                for meant in (Meant(folds, entity, name) for name in values[:2]):
                    identify(self._hasher, claim, made, meant)
                    if (made.value_key, made.object_key) == (stored["value_key"], value):
                        return meant
        identify(self._hasher, claim, made, Meant(self._folds))
        return Meant(
            self._folds,
            None if made.subject_key == subject else subjects[1] or subjects[2],
            None if made.value_key == stored["value_key"] else values[1] or values[2],
        )
