"""Branches as full copies: a naive model, and a driver that does the same to it and to a real space."""

import copy
from dataclasses import dataclass, field
from itertools import count

from tests.support import naive

LIFECYCLES = ["active", "disputed", "superseded", "retracted"]


@dataclass
class Memory:
    claims: dict = field(default_factory=dict)
    records: dict = field(default_factory=dict)
    single_valued: bool = True


@dataclass
class Branch:
    memory: Memory
    parent: "Branch | None" = None
    base: Memory | None = None
    past: dict = field(default_factory=dict)  # revision: memory
    open: bool = True


def judgement(claim):
    return claim and (claim.correction, claim.correction and claim.provisional)


def changed(base, now):
    """The claims that a caller added, removed or corrected."""
    stamp = lambda claim: claim and ("there", claim.corrected_at)  # noqa: E731
    return {name for name in base.keys() | now.keys() if stamp(base.get(name)) != stamp(now.get(name))}


def effects(base, now, subject):
    found = set()
    for name in changed(base, now):
        claim = now.get(name) or base[name]
        if claim.subject == subject and claim.marked_at is None:
            found.add(
                (
                    name if name in base else (claim.value, claim.planned, claim.start, claim.end),
                    judgement(now.get(name)),
                )
            )
    return found


def competes(memory, name):
    claim = memory.claims[name]
    state = naive.reconcile(list(memory.claims.values()), False)[name]
    holds = claim.correction != "retracted" and state.holds_from < state.holds_to
    return holds and not (claim.planned or claim.provisional)


def merged(base, ours, theirs, strategy, revision):
    """The parent after a merge, or None if it must be refused."""
    result, mine, yours = copy.deepcopy(theirs), changed(base.claims, ours.claims), changed(base.claims, theirs.claims)
    kinds = set()
    for name in mine:
        claim = ours.claims.get(name)
        needs = [] if not claim or claim.marked_at is not None else [name] if name in base.claims else claim.supersedes
        if any(needed in base.claims and needed not in theirs.claims for needed in needs):
            return None
        if name in yours and name in theirs.claims and judgement(claim) != judgement(theirs.claims[name]):
            kinds.add("correction")
        result.claims.pop(name, None)
        result.claims |= {name: copy.deepcopy(claim)} if claim else {}
    for subject in ("production", "staging") if theirs.single_valued else ():
        here, there = effects(base.claims, ours.claims, subject), effects(base.claims, theirs.claims, subject)
        if here and there and here != there:
            kinds.add("slot")
            for name in (yours - mine) & theirs.claims.keys() if strategy == "branch_wins" else ():
                claim = theirs.claims[name]
                if claim.subject != subject or claim.marked_at is not None:
                    continue
                ends_others = name not in base.claims and claim.supersedes and claim.correction != "retracted"
                competed = name in base.claims and base.single_valued and competes(base, name)
                if ends_others or (competes(theirs, name) and not competed):
                    result.claims[name].correction, result.claims[name].corrected_at = "retracted", revision
    for name in base.records.keys() | ours.records.keys():
        if (text := ours.records.get(name)) != base.records.get(name):
            kinds |= {"record"} if theirs.records.get(name) not in (text, base.records.get(name)) else set()
            result.records = {k: v for k, v in (result.records | {name: text}).items() if v}
    settled = {"fail_on_conflict": set(), "reconcile": {"slot"}, "branch_wins": kinds}[strategy]
    return result if kinds <= settled else None


class World:
    STEPS = (
        ("observe",) * 6
        + ("correct", "record", "fork") * 3
        + ("merge",) * 3
        + ("checkpoint", "revert", "discard", "purge", "forget", "erase", "configure")
    )

    def __init__(self, service, space, random):
        self.service, self.erased_at = service, 0
        self.space, self.random, self.names = space, random, count()
        self.branches = {"": Branch(Memory(), past={2: Memory()})}
        self.ids = {}
        self.checkpoints, self.horizon, self.revision = {}, 0, 2

    def step(self):
        name = self.random.choice(["", *self.branches])
        kind = self.random.choice(self.STEPS)
        if receipt := getattr(self, kind)(name, self.branches[name], self.space.but(branch=name)):
            self.revision = receipt["revision"]
            for branch in self.branches.values():
                branch.past[self.revision] = copy.deepcopy(branch.memory)
        return kind

    def real_claims(self, branch):
        return [claim for claim in branch.memory.claims.values() if claim.marked_at is None]

    def observe(self, name, branch, api):
        claim = naive.random_claim(
            self.random, f"c{next(self.names)}", self.real_claims(branch), subjects=("production", "staging")
        )
        branch.memory.claims[claim.id] = claim
        return api.add(naive.on_the_wire(claim))

    def correct(self, name, branch, api):
        if claims := self.real_claims(branch):
            claim = self.random.choice(claims)
            claim.correction = self.random.choice(LIFECYCLES)
            receipt = api.fix(claim.id, claim.correction)
            claim.corrected_at = receipt["revision"]
            return receipt

    def record(self, name, branch, api):
        id, text = self.random.choice("rs"), self.random.choice(["one", "two", "three", None])
        branch.memory.records = {k: v for k, v in (branch.memory.records | {id: text}).items() if v}
        return api.put_records(**{"records": [{"id": id, "text": text}]} if text else {"delete": [id]})

    def _some_past(self, name, branch):
        """A request's way of naming a point in the branch's past, and the memory then."""
        points = [({"revision": r}, memory) for r, memory in branch.past.items() if r >= self.horizon][-12:]
        points += [({"checkpoint": id}, memory) for id, (of, memory) in self.checkpoints.items() if of is branch]
        return copy.deepcopy(self.random.choice(points))

    def fork(self, name, branch, api):
        if len(self.branches) < 5:
            where, memory = self._some_past(name, branch) if self.random.random() < 0.4 else ({}, branch.memory)
            id = next(id for id in "vwxyz" if id not in self.branches)
            self.branches[id] = Branch(copy.deepcopy(memory), branch, copy.deepcopy(memory))
            return api.call("branch", {"id": id, **where})

    def checkpoint(self, name, branch, api):
        self.checkpoints[id := f"k{next(self.names)}"] = branch, copy.deepcopy(branch.memory)
        return api.checkpoint_lineage(id)

    def revert(self, name, branch, api):
        where, memory = self._some_past(name, branch)
        branch.memory.claims, branch.memory.records = memory.claims, memory.records
        return api.revert_lineage(**where)

    def discard(self, name, branch, api):
        if name:
            self.branches.pop(name).open = False
            return api.discard(name)

    def merge(self, name, branch, api):
        if not name:
            return None
        strategy = self.random.choice(["fail_on_conflict", "reconcile", "branch_wins"])
        result = branch.parent.open and merged(
            branch.base, branch.memory, branch.parent.memory, strategy, self.revision + 1
        )
        if not result:
            assert api.refused("merge", {"id": name, "strategy": strategy})["status"] == 409
            return None
        branch.parent.memory, self.branches.pop(name).open = result, False
        return api.merge(name, strategy=strategy)

    def purge(self, name, branch, api):
        self.horizon = self.random.randint(self.horizon, self.revision)
        api.purge(before_revision=self.horizon)

    def configure(self, name, branch, api):
        memory = self.branches[""].memory
        memory.single_valued = not memory.single_valued
        self.space.configure(config={"predicates": naive.CONFIG["predicates"] if memory.single_valued else []})
        return self.space.inspect()["state"]

    def forget(self, name, branch, api):
        if claims := self.real_claims(branch):
            doomed = self.random.choice(claims).id
            return self._remove(lambda claim: claim.id == doomed, lambda: api.forget(assertion_ids=[doomed]))

    def erase(self, name, branch, api):
        selected = self.random.choice(["staging", "A", "B", "C"])
        request = {"subjects": [selected], "record_ids": ["r"], "scrub": False}
        for memory in self._all_memories():
            memory.records.pop("r", None)
        return self._remove(lambda claim: selected in (claim.subject, claim.value), lambda: self.space.erase(**request))

    def _all_memories(self):
        for branch in self.branches.values():
            yield from filter(None, [branch.memory, branch.base, *branch.past.values()])
        yield from (memory for _, memory in self.checkpoints.values())

    def _rows(self, condition):
        return self.service.sql(
            f"SELECT i.* FROM item i JOIN tenant t USING (tenant_id) WHERE t.name = $1 AND {condition}",
            self.space.tenant,
        )

    def _remove(self, is_doomed, act):
        """Whether a claim leaves a mark depends on states that purges may have taken, so the model looks.

        It does insist on a mark wherever the claim ends another that stays.
        """
        self.ids |= {row["item_id"]: row["name"] for row in self._rows("kind = 2")}
        act()
        marks = {self.ids[row["item_id"]]: row for row in self._rows("kind = 6")}
        for memory in (branch.memory for branch in self.branches.values()):
            for name, state in naive.reconcile(list(memory.claims.values()), memory.single_valued).items():
                assert (
                    not state.successor
                    or is_doomed(memory.claims[name])
                    or not is_doomed(state.successor)
                    or state.successor.id in marks
                )
        for memory in self._all_memories():
            for claim in [c for c in memory.claims.values() if is_doomed(c) or c.marked_at is not None]:
                if mark := marks.get(claim.id):
                    claim.marked_at, claim.only_targets, claim.end = (
                        mark["revision"],
                        "only_targets" in mark["body"],
                        None,
                    )
                else:
                    del memory.claims[claim.id]
        state = self.space.inspect()["state"]
        self.erased_at = state["revision"]
        return state

    def check(self):
        for name, branch in self.branches.items():
            api = self.space.but(branch=name)
            self.compare(api, branch.memory)
            revision = self.random.choice(sorted(branch.past))
            if revision < self.horizon:
                assert api.refused("list", {"as_of": revision})["code"] == "MemoryHistoryPurged"
            elif revision < self.erased_at:  # the past is redacted, not reconciled again
                kept = {name for name, claim in branch.past[revision].claims.items() if claim.marked_at is None}
                assert set(api.memories(as_of=revision)) == kept
            else:
                self.compare(api, branch.past[revision], as_of=revision)

    def compare(self, api, memory, **clock):
        claims = list(memory.claims.values())
        assert api.timeline(**clock) == naive.timeline(claims, memory.single_valued)
        time = self.random.randrange(14)
        held = {name for name, state in naive.reconcile(claims, memory.single_valued).items() if state.holds_at(time)}
        assert set(api.ids("deploys", valid_at=time, limit=256, token_budget=8192, **clock)) == held
        assert {record["id"]: record["text"] for record in api.list_records(**clock)["items"]} == memory.records
