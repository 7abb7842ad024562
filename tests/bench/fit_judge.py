"""Fit the weights of the judge of hints, and write them to its source: `python -m tests.bench.fit_judge [-v]`.

It prints how each set fares under weights that were fitted on the others. The held-out sets take no part.
"""

import asyncio
import sys
from functools import cache
from pathlib import Path

import numpy

from hitherto.core.embedders import BUILTIN, builtin
from hitherto.features.hints import weights
from hitherto.features.hints.judge import LIKELY, Rival, chance, signs
from hitherto.features.hints.wording import read_wording
from tests.support.notes import SETS, outdated_by, read_notes

DEPTH, ORDERS, PENALTY = 16, 3, 0.3
AGAINST = """overlap_behind cosine_behind adds many repeats other_topic other_kind_of_value same_predicate_of_another
    other_predicate subject_swapped same_opening other_person topics_apart
    only_who_is_shared other_number_in_name topics_differ only_a_common_word""".split()
HEADER = '"""The judge\'s weights, as `python -m tests.bench.fit_judge` writes them."""\n'


@cache
def vector(text):
    found = numpy.array(asyncio.run(builtin.embed(BUILTIN.model, [text], hurried=False))[0][0])
    return found / numpy.linalg.norm(found)


def wording(note):
    names = [note.get("subject", "note"), note.get("predicate", "note"), note.get("value", note["text"])]
    return read_wording(note["text"], *names, "english")


def pairs(name, by_meaning):
    """Each note with about the rivals that the service would find: the signs, the label and the two texts."""
    spaces = [read_notes(name, seed)["notes"] for seed in range(ORDERS)]
    if SETS[name].suffix == ".txt":  # each line alone too, as in a space that is still new
        lines = sorted({note["key"].split(".")[0] for note in spaces[0]})
        spaces = [*([note for note in spaces[0] if note["key"].startswith(f"{line}.")] for line in lines), *spaces]
    for notes in spaces:
        read, outdates = [wording(note) for note in notes], outdated_by(notes)
        for at, note in enumerate(notes):
            shared = {n: len(read[n].terms & read[at].terms) for n in range(at) if read[n].terms & read[at].terms}
            cosines = {n: float(vector(note["text"]) @ vector(notes[n]["text"])) for n in range(at) if by_meaning}
            near = sorted({n for by in (shared, cosines) for n in sorted(by, key=by.get, reverse=True)[:DEPTH]})
            for n, found in zip(near, signs(read[at], [Rival(read[n], cosines.get(n)) for n in near]), strict=True):
                yield found, notes[n]["key"] in outdates[note["key"]], (notes[n]["text"], note["text"])


def fit(examples):
    """Each sign may count only the way that it is meant to, which keeps a small sample from teaching nonsense."""
    names = sorted({name for found, _, _ in examples for name in found})
    x = numpy.array([[found.get(name, 0) for name in names] for found, _, _ in examples], dtype=float)
    y = numpy.array([label for _, label, _ in examples], dtype=float)
    way = numpy.array([0 if name == "always" else -1 if name in AGAINST else 1 for name in names])
    free = numpy.ones(len(names), dtype=bool)
    while True:
        w, used, penalty = numpy.zeros(free.sum()), x[:, free], PENALTY * abs(way[free]) + 1e-6
        for _ in range(25):
            p = 1 / (1 + numpy.exp(-used @ w))
            w -= numpy.linalg.solve(
                (used.T * (p * (1 - p))) @ used + numpy.diag(penalty), used.T @ (p - y) + penalty * w
            )
        if (w * way[free]).min() >= 0:
            return dict(zip(numpy.array(names)[free].tolist(), w.round(2).tolist(), strict=True))
        free[numpy.flatnonzero(free)[(w * way[free]).argmin()]] = False


def main(verbose):
    source = HEADER
    for constant, by_meaning in [("BY_WORDS", False), ("BY_MEANING", True)]:
        sets = {name: list(pairs(name, by_meaning)) for name in SETS if not name.startswith("held-out")}
        for name, own in sets.items():
            fitted = fit([example for other, some in sets.items() if other != name for example in some])
            judged = {texts: (chance(found, fitted), label) for found, label, texts in own}
            hinted = [label for score, label in judged.values() if score >= LIKELY]
            total = sum(label for _, label in judged.values())
            print(f"{constant} {name}: {sum(hinted)} of {total} pairs found, {len(hinted) - sum(hinted)} wrong")
            for texts, (score, label) in judged.items():
                if verbose and label != (score >= LIKELY):
                    print(f"    {'missed' if label else 'WRONG'} {score:.2f}", *texts)
        fitted = fit([example for some in sets.values() for example in some])
        source += f"\n{constant} = {{\n" + "".join(f'    "{n}": {w},\n' for n, w in fitted.items()) + "}\n"
    Path(weights.__file__).write_text(source)


if __name__ == "__main__":
    main("-v" in sys.argv)
