"""A model that reads a question and a text together, and scores how well the text answers it."""

from collections.abc import Callable, Sequence

_QUESTION_TOKENS, _TEXT_TOKENS = 48, 128  # what follows is not read


def load(paths: list[str]) -> Callable[[str, Sequence[str]], list[float]]:
    """Scores run from about -11 to 11."""
    from hitherto.core.embedders.encoders import MiniLM, tokenizer_of

    tokenize, model = tokenizer_of(paths[0]), MiniLM(paths[1])

    def scores(question: str, texts: Sequence[str]) -> list[float]:
        opening, *asked, closing = tokenize(question[: _QUESTION_TOKENS * 20])
        first = [opening, *asked[:_QUESTION_TOKENS], closing]
        seconds = ([*tokenize(text[: _TEXT_TOKENS * 20])[1:-1][:_TEXT_TOKENS], closing] for text in texts)
        return model.classify([(first, second) for second in seconds])

    return scores
