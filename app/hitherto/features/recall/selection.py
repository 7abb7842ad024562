"""The claims that a request's filters admit. Every way of finding claims narrows by this one selection."""

import json
from typing import Any

from msgspec.structs import replace

from hitherto.core.memory.bodies import thread_key
from hitherto.core.memory.identity import Names, load_names, plain_names, subject_key
from hitherto.core.memory.postings import corpora_parameters
from hitherto.core.memory.scope import Scope
from hitherto.core.reconcile.rules import FOREVER
from hitherto.features.claims.premises import find_stale
from hitherto.features.claims.suppressions import hidden_keys
from hitherto.features.recall.where import compile_where, equals
from hitherto.infra.database import Row
from hitherto.text.names import spelling_pattern
from hitherto.wire.errors import Code
from hitherto.wire.moments import counted_from
from hitherto.wire.recall import Filters, Period
from hitherto_sql.names import Kind, Lifecycle, Relation

MOST_READ = 5000  # claims and records
_DEFAULTS = {
    "value": None,
    "kind": "semantic",
    "scope": "",
    "modality": "actual",
    "role": "reported",
}


class Selection:
    """Holds the parameters of the query block `selected`."""

    def __init__(self, scope: Scope, filters: Filters, kind: Kind = Kind.CLAIM, period: Period | None = None) -> None:
        self.scope = scope
        self.filters = filters
        time = scope.now if filters.valid_at is None else counted_from(scope.now, filters.valid_at)
        self.first, self.last = (period.valid_from, period.valid_to - 1) if period else (time, time)
        # Restatements are folded only in the present; in history each is an event of its own.
        self.collapses = filters.valid_at is None and not filters.include_history
        timeless = filters.include_history and filters.valid_at is None and not period
        self._stale: set[int] = set()
        self._judged: set[int] = set()
        self.parameters: dict[str, Any] = {
            "kind": kind,
            "whole": kind == Kind.RECORD,
            "starts_by": FOREVER if timeless else self.last,
            "ends_after": -FOREVER if timeless else self.first,
            "history": filters.include_history,
            "provisional": filters.include_provisional,
            "lifecycle": filters.lifecycle and Lifecycle[filters.lifecycle.upper()],
            "relation": filters.relationship and Relation[filters.relationship.upper()],
            "linked": bool(filters.relationship or filters.target_id),
            "target": filters.target_id,
            "lacks": filters.missing_relationship and Relation[filters.missing_relationship.upper()],
            "left_out_threads": self._thread_keys(filters.except_thread_id),
            "collapses": self.collapses,
            "now": scope.now,
            "before": None,
            "replaced": False,
            "suppressed": None,
            **corpora_parameters(scope),
        }
        self._use(plain_names(scope))
        self._names_unknown = scope.space.usage.regroups and bool(filters.subject or filters.predicate or filters.value)

    @property
    def is_too_large_to_read(self) -> bool:
        """Whether a read that would look at every claim has to go by an index instead."""
        narrow = self.filters.subject or self.scope.leaves_out_users
        return not narrow and self.scope.space.usage.documents > MOST_READ

    def _thread_keys(self, thread_id: str | None) -> list[int] | None:
        if thread_id is None:
            return None
        if not (users := self.scope.caller.user_keys):
            raise Code.INVALID_REQUEST.at("except_thread_id", "each user has threads of their own; give a user_id")
        return [thread_key(self.scope.hasher, Kind.CLAIM, thread_id, user_key) for user_key in users]

    def _use(self, names: Names) -> None:
        self.names, subject = names, self.filters.subject
        self.parameters["subject_keys"] = subject and names.subject_keys(subject)
        if subject and names.folds and not self.scope.space.settled:  # some claims may not be folded yet
            self.parameters["subject_keys"].append(subject_key(names.hasher, subject))
        value = self.filters.value
        is_entity = value and any(names.grouping(one).entity(names.spelt(value)) for one in names.audiences)
        self.parameters["object_keys"] = names.object_keys(value) if value and is_entity else None
        self.parameters["path"] = _body_conditions(
            replace(self.filters, value=None) if is_entity else self.filters, names
        )

    async def fetch(self, query: str, **values: Any) -> list[Row]:
        """Run a query that uses `selected`, leaving out stale claims.

        Premises are judged here, not in SQL. So a query reports the dependent claims that it came across,
        in `dependents`, and runs again without them if any is stale.
        """
        if self._names_unknown:
            self._names_unknown = False
            self._use(await load_names(self.scope, filter(None, [self.filters.subject, self.filters.value])))
        if self.scope.space.usage.has_suppressions and self.parameters["suppressed"] is None:
            self.parameters["suppressed"] = await hidden_keys(self.scope)
        while True:
            rows = await self.scope.fetch(query, **{**self.parameters, "stale": list(self._stale), **values})
            met = {item_id for row in rows if row["dependents"] for item_id in row["dependents"]} - self._judged
            if not met or self.filters.include_history:
                return rows
            self._judged |= met
            stale = met
            for time in {self.first, self.last}:  # of a period, either end will do
                stale = await find_stale(self.scope, stale, time)
            if not stale:
                return rows
            self._stale |= stale


def _body_conditions(filters: Filters, names: Names) -> str | None:
    conditions = [
        equals(field, value, default)
        for field, default in _DEFAULTS.items()
        if (value := getattr(filters, field)) is not None
    ]
    conditions += [equals(f, value, or_unset=True) for f in ("environment", "task") if (value := getattr(filters, f))]
    if predicate := filters.predicate:
        pattern = json.dumps(spelling_pattern(predicate)) if names.folds else None
        conditions.append(f"$.predicate like_regex {pattern}" if pattern else equals("predicate", predicate))
    if filters.where:
        conditions.append(compile_where(filters.where))
    return " && ".join(conditions) or None
