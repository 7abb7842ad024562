"""The sets of notes in tests/data/notes, all in the form of agent-notes.json."""

import json
import re
from pathlib import Path
from random import Random

FOLDER = Path(__file__).parents[1] / "data" / "notes"
SETS = {path.stem: path for path in sorted(FOLDER.iterdir()) if path.suffix in (".json", ".txt")}
SENT = ("text", "subject", "predicate", "value")


def read_notes(name, seed=0):
    """The lines' notes are shuffled together, each line's in its own order."""
    if SETS[name].suffix == ".json":
        return json.loads(SETS[name].read_text())
    random, placed, questions = Random(seed), [], []
    for number, line in enumerate(SETS[name].read_text().splitlines()):
        ask, rest = line.split(" | ")
        parts = re.split(r" ([>+]) ", rest)
        texts, signs, answer = parts[::2], ["", *parts[1::2]], f"{number}.0"
        for index, place in enumerate(sorted(random.random() for _ in texts)):
            text, _, names = texts[index].removesuffix("}").partition(" {")
            note = {
                "key": f"{number}.{index}",
                **dict(zip(SENT, filter(None, [text, *names.split("/")]), strict=False)),
            }
            if signs[index] == ">":
                note["outdates"], answer = answer, note["key"]
            placed.append((place, note))
        questions.append({"ask": ask, "answer": answer})
    return {"notes": [note for _, note in sorted(placed, key=lambda pair: pair[0])], "questions": questions}


def outdated_by(notes):
    """For each note's key, those of all the notes that it outdates, down the chain."""
    found = {}
    for note in notes:
        found[note["key"]] = {note["outdates"], *found[note["outdates"]]} if "outdates" in note else set()
    return found
