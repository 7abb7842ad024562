"""What a prompt's hook costs, process start included, and what it brings: `python -m tests.bench.hooks`."""

import json
import sys
import tempfile
import uuid
from pathlib import Path

from hitherto.agents.coding.project import project_at
from hitherto.wire.spaces import IN_PASSING
from tests.bench.measure import medians, report, running
from tests.support.coder import Coder
from tests.support.deployment import eventually
from tests.support.notes import read_notes

# Model-written. None has to do with any of the notes.
UNRELATED = """Rename the variable foo to bar in utils.py
Why does this regex not match newlines?
Write a haiku about autumn
Explain what a monad is
Make the button a bit rounder
Translate this comment into French
Sort these names alphabetically: Ann, Zed, Bob
What is the capital of Peru?
Add a docstring to the function below
Undo your last edit""".splitlines()


def main(name="agent-notes"):
    notes = read_notes(name)
    with running() as (_, tenant), tempfile.TemporaryDirectory() as folder:
        coder = Coder(Path(folder), url=tenant.url, api_key=tenant.key)
        (space := tenant.but(space=project_at(coder.project).space)).create(space=space.space, config=IN_PASSING)
        ids = {note["key"]: space.remember(text=note["text"])["result"]["memory_id"] for note in notes["notes"]}
        eventually(lambda: not space.recall(query="x")["unembedded"])

        def ask(prompt):
            event = {"hook_event_name": "UserPromptSubmit", "session_id": uuid.uuid4().hex, "transcript_path": "none"}
            return coder.run(
                Path(sys.executable).with_name("hitherto"), "hook", input=json.dumps(event | {"prompt": prompt})
            )

        answers = [(ids[question["answer"]], ask(question["ask"])) for question in notes["questions"]]
        shown = sum(text.count("\\n[") for _, text in answers) / len(answers)
        print(f"The answer is shown for {sum(f'[{id}]' in text for id, text in answers)} of {len(answers)} questions")
        print(f"Memories shown for each: {shown:.1f}")
        print(f"Something is shown for {sum(map(bool, map(ask, UNRELATED)))} of {len(UNRELATED)} unrelated prompts")
        works = [lambda _: coder.run(sys.executable, "-c", ""), lambda turn: ask(notes["questions"][turn % 20]["ask"])]
        report("Python alone -> a prompt's hook", *medians(*works, rounds=20, warm=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
