"""How well hints serve an agent that tidies nothing: `python -m tests.bench.untidy [FACT-CONSOLIDATION.json]`."""

import json
import re
import sys
from pathlib import Path
from statistics import mean

from tests.bench.measure import Wire, medians, report, running
from tests.support.notes import SENT, SETS, outdated_by, read_notes

WAYS = {"words only": {}, "built-in model": {"features": {"semantic_recall": True}}}  # the second is MCP's default


def tool(space, name, **arguments):
    """The ids in the text that an agent is shown, in order."""
    params = {"name": f"memory_{name}", "arguments": {"space": space.space, **arguments}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    result = space.request("POST", "/memory/v1/mcp/agent", json=message).json()["result"]
    assert not result.get("isError"), result
    return list(dict.fromkeys(re.findall(r"\bm[0-9a-f]{14}\b", result["content"][0]["text"])))


def remember(space, note):
    """The new memory's id, and those that the agent is shown."""
    id, *similar = tool(space, "remember", **{name: note[name] for name in SENT if name in note})
    return id, similar


def first_line(space, question):
    return next(iter(tool(space, "recall", query=question["ask"])), None)


def score_notes(space, data, *, replaces=False):
    """An agent that `replaces` does so when the note that it has outdated is among those shown."""
    ids, shown, outdates = {}, 0, outdated_by(data["notes"])
    for note in data["notes"]:
        ids[note["key"]], similar = remember(space, note)
        if ids.get(note.get("outdates")) in similar:
            shown += 1
            if replaces:
                tool(space, "replace", id=ids[note["key"]], replaces=[ids[note["outdates"]]])
    outdated = {ids[key] for keys in outdates.values() for key in keys}
    hinted = {proposal["other_id"] for proposal in space.supersession_proposals(limit=256)["items"]}
    right = sum(first_line(space, question) == ids[question["answer"]] for question in data["questions"])
    return {"first": right, "shown": shown, "outdated": len(outdated), "wrong": len(hinted - outdated)}


def report_notes(tenant):
    for way, config in WAYS.items():
        for name in SETS:
            data = read_notes(name)
            off = {"features": {**config.get("features", {}), "outdated_hints": False}}
            without, found = (score_notes(tenant.new_space(**each), data) for each in (off, config))
            line = f"first line right {without['first']} -> {found['first']} of {len(data['questions'])}"
            line += f", among the similar {found['shown']} of {found['outdated']}, wrongly hinted {found['wrong']}"
            line += f", after replacing {score_notes(tenant.new_space(**config), data, replaces=True)['first']}"
            print(f"{name}, {way}: {line}", flush=True)


def report_facts(tenant, path):
    for size, data in json.loads(Path(path).read_text()).items():
        for way, config in WAYS.items():
            space = tenant.new_space(**config)
            values = {remember(space, {"text": fact["text"]})[0]: fact["value"] for fact in data["facts"]}
            right = [values.get(first_line(space, one)) in one["answers"] for one in data["single_hop"]]
            print(f"FactConsolidation {size}, {way}: the top hit is the newest fact for {mean(right):.0%}", flush=True)


def report_cost(tenant):
    texts = [note["text"] for name in SETS for note in read_notes(name)["notes"]]
    asked = [question["ask"] for name in SETS for question in read_notes(name)["questions"]]
    for way, config in WAYS.items():
        features = [{**config.get("features", {}), "outdated_hints": on} for on in (False, True)]
        wires = [Wire(tenant.new_space(features=each)) for each in features]
        for path, field, sent in [("/remember", "text", texts), ("/recall", "query", asked)]:
            works = [lambda n, w=wire, p=path, f=field, s=sent: w.post(p, {f: s[n]}) for wire in wires]
            report(f"{path}, {way}, without and with hints", *medians(*works, rounds=len(sent) - 20))


def main(facts=None):
    with running() as (_, tenant):
        report_notes(tenant)
        report_cost(tenant)
        if facts:
            report_facts(tenant, facts)


if __name__ == "__main__":
    main(*sys.argv[1:])
