"""The part of a long text that answers to a question."""

from collections import Counter

from hitherto.text.finer_terms import finer_terms
from hitherto.text.parts import part_end
from hitherto.text.words import terms


def best_part(text: str, question: str, language: str, size: int) -> str:
    """At most `size` characters around the question's words, the rarer in this text the better; else the beginning."""
    pieces, start = [], 0
    while start < len(text):
        end = part_end(text, start, size // 3)
        pieces.append(text[start:end])
        start = end
    asked = {*terms(question, language), *finer_terms(question, language, asked=True)}
    held = [asked & {*terms(piece, language), *finer_terms(piece, language)} for piece in pieces] if asked else [asked]
    spread = Counter(term for some in held for term in some)

    def around(at: int) -> slice:
        return slice(max(at - 1, 0), max(at + 2, 3))

    def merit(at: int) -> list[float]:
        return [sum(sorted(1 / spread[term] for term in some)) for some in (set().union(*held[around(at)]), held[at])]

    return "".join(pieces[around(max(range(len(held)), key=merit))]).strip()
