"""The rules of MEMORY.md, written as plainly as possible and sharing nothing with the real reconciler."""

from dataclasses import dataclass, field, replace
from math import inf

from tests.support.api import claim


@dataclass
class Claim:
    id: str
    value: str
    start: int | None = None
    end: int | None = None
    subject: str = "production"
    authority: int = 0
    planned: bool = False
    provisional: bool = False
    supersedes: tuple = ()
    replaces: tuple = ()  # pairs of an id, and when the replacement was made
    written: int = 0  # the time, which is its start if it has none and replaces another
    correction: str | None = None
    corrected_at: int = 0
    marked_at: int | None = None  # when it was erased, leaving an end mark
    only_targets: bool = False  # an end mark that came from `supersedes` alone


@dataclass
class State:
    lifecycle: str
    holds_from: float
    holds_to: float
    valid_to: float
    successor: Claim | None = None
    explicit: bool = False
    conflicts: list = field(default_factory=list)

    def holds_at(self, time):
        return self.lifecycle != "retracted" and self.holds_from <= time < self.holds_to


def _start(claim):
    return -inf if claim.start is None else claim.start


def _order(claim):
    return _start(claim), claim.marked_at is not None, claim.id


def _restored_since(time, claim):
    return claim.correction == "active" and claim.corrected_at > time


def _binds(successor, claim):
    return successor.marked_at is None or not _restored_since(successor.marked_at, claim)


def _replaces(successor, claim):
    return any(name == claim.id and not _restored_since(time, claim) for name, time in successor.replaces)


def reconcile(claims, single_valued=True):
    """The state of each claim that is not an end mark."""
    claims = [replace(c, start=c.written) if c.replaces and c.start is None else c for c in claims]
    standing = [c for c in claims if c.correction != "retracted"]
    states = {}
    for c in claims:
        end = inf if c.end is None else c.end
        state = states[c.id] = State(c.correction or "active", _start(c), end, end)
        named_by = [s for s in standing if (c.id in s.supersedes and _binds(s, c)) or _replaces(s, c)]
        if named_by and c in standing:
            state.successor, state.explicit = min(named_by, key=_order), True
            state.holds_to = min(end, _start(state.successor))
            state.valid_to = end if state.successor.start is None else state.holds_to
        if c.correction == "superseded":
            state.holds_to = -inf
    void = {c.id for c in standing if states[c.id].holds_to <= _start(c)}
    rivals = [
        c for c in standing if single_valued and not (c.planned or c.provisional or c.only_targets or c.id in void)
    ]
    real = [c for c in rivals if c.marked_at is None]
    for c in real:
        later = [
            s
            for s in rivals
            if s.subject == c.subject and c.start is not None and c.start < _start(s) < states[c.id].holds_to
            if (_binds(s, c) if s.marked_at is not None else s.value != c.value and s.authority >= c.authority)
        ]
        if later:
            state = states[c.id]
            state.successor, state.explicit = min(later, key=_order), False
            state.holds_to = state.valid_to = state.successor.start
    for c in real:
        others = [
            states[o.id]
            for o in real
            if o.subject == c.subject and o.value != c.value and _start(o) < states[c.id].holds_to
        ]
        if c.start is None:
            states[c.id].holds_from = max((other.holds_to for other in others if other.successor), default=-inf)
    for c in real:
        mine = states[c.id]
        for other in real:
            theirs = states[other.id]
            overlap = max(mine.holds_from, theirs.holds_from) < min(mine.holds_to, theirs.holds_to)
            if other.subject == c.subject and other.value != c.value and overlap:
                mine.conflicts.append(other.id)
    for c in standing:
        state = states[c.id]
        if state.conflicts or (c.correction == "disputed" and c.id not in void):
            state.lifecycle = "disputed"
        elif state.successor or c.id in void:
            state.lifecycle = "superseded"
    return {c.id: states[c.id] for c in claims if c.marked_at is None}


def grouped(claims, merges, folds):
    """The claims under their canonical names. `merges` leads from a name, folded if names are, to the next."""

    def spelt(name):
        return name.lower() if folds else name

    def canonical(name):
        return canonical(merges[name]) if name in merges else name

    def value(text):
        return canonical(spelt(text)) if spelt(text) in {*merges, *merges.values()} else text

    return [replace(c, subject=canonical(spelt(c.subject)), value=value(c.value)) for c in claims]


def timeline(claims, single_valued=True):
    """In the form of `Api.timeline`."""
    return {
        name: (
            state.lifecycle,
            None if state.valid_to == inf else state.valid_to,
            state.successor.id if state.successor and state.successor.marked_at is None else None,
        )
        for name, state in reconcile(claims, single_valued).items()
    }


def random_claim(random, name, earlier, *, span=12, subjects=("production",), undated=0.15):
    start = None if random.random() < undated else random.randrange(span)
    end = (start or 0) + random.randint(1, 6) if random.random() < 0.3 else None
    made = Claim(name, random.choice("ABC"), start, end, random.choice(subjects), random.choice([0, 0, 0, 0, 5]))
    made.planned, made.provisional = random.random() < 0.07, random.random() < 0.07
    targets = [
        c.id
        for c in earlier
        if c.subject == made.subject and c.marked_at is None and (start is None or _start(c) <= start)
    ]
    if targets and not (made.planned or made.provisional) and random.random() < 0.15:
        made.supersedes = (random.choice(targets),)
    return made


CONFIG = {
    "predicates": [{"name": "deploys_with", "cardinality": "one"}],
    "source_rules": [{"source_id": "official", "principal": "default", "authority": 5}],
}


def on_the_wire(made):
    return claim(
        made.id,
        made.value,
        made.start,
        made.end,
        subject=made.subject,
        modality="planned" if made.planned else "actual",
        stability="provisional" if made.provisional else "settled",
        supersedes=list(made.supersedes),
        source={"source_id": "official" if made.authority else "hearsay"},
    )
