"""An agent gets a preference wrong, retries from a clean snapshot, and merges the retry."""

from hitherto import AgentMemory

THEME, LANGUAGE = [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]  # in place of a model's embeddings


def theme(view, **when):
    [(_, record)] = view.search(THEME, k=1, **when)
    return record.payload["text"]


with AgentMemory(dimensions=3) as memory:
    memory.add("language", LANGUAGE, text="Writes in Python")
    memory.add("theme", THEME, text="No theme chosen")
    clean = memory.snapshot()

    mistaken = memory.add("theme", THEME, text="Prefers light mode")
    print("Mistaken:", theme(memory))

    retry = memory.branch("retry", snapshot=clean)
    assert theme(retry) == "No theme chosen"
    retry.add("theme", THEME, text="Prefers dark mode")
    assert theme(memory) == "Prefers light mode"
    assert retry.conflicts() == ("theme",)

    retry.merge(strategy="last_writer_wins")
    assert theme(memory) == "Prefers dark mode"
    print("Merged:  ", theme(memory))

    assert theme(memory, as_of=mistaken) == "Prefers light mode"
    assert theme(memory, as_of=clean) == "No theme chosen"
    print("At first:", theme(memory, as_of=clean))
