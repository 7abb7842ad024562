"""The token estimate against real tokenizers: a byte-level one, and the built-in model's."""

import uuid
from pathlib import Path
from random import Random

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from hitherto.text.tokens import estimate_tokens

CORPUS = Path(__file__).parents[1] / "data/tokens"
_random = Random(0)
ENGLISH = [
    "[deploy-tool] Production deploys with Terraform. (from 2026-03-02; cites runbook)",
    "The customer prefers short replies, and would rather be called in the morning than written to.",
    "Caroline went to a support group yesterday, and found the stories there so inspiring that she stayed late.",
    "Authentication failures increased significantly after the infrastructure migration was completed.",
    *(CORPUS / "prose.txt").read_text("utf-8").splitlines(),
]
NAMES = [
    "[c1] Marie Curie shared a Nobel Prize with Pierre Curie and Henri Becquerel in Stockholm. (from 1903-12-10)",
    "[9f2c41d07be35a68] Charles Darwin sailed from Plymouth with Robert FitzRoy. (cites 9f2c41d07be35a68)",
    "[c2] Chinua Achebe met Wole Soyinka and Ngugi wa Thiongo at Makerere. (from 1962-06-01; until 1962-06-18)",
]
OTHER = [
    *(CORPUS / "code.txt").read_text("utf-8").split("\n\n"),
    *(str(uuid.UUID(int=_random.getrandbits(128))) for _ in range(200)),
    *(_random.randbytes(24).hex() for _ in range(50)),
    "他每天早上在公园跑步，然后去图书馆看书。",
    "客户更喜欢简短的回复",
    "Отчёты отправляются в 09:00 по Москве 🙂",
    "Szymon Bogumił Zug created Lelewel Palace; RCAF Station Grostenquin",
]


@pytest.mark.parametrize("model", ["openai-community/gpt2", "Xenova/all-MiniLM-L6-v2"])
def test_the_estimate_is_never_short_and_not_far_over_on_english(model):
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.padding = tokenizer.truncation = None
    compiled = tokenizer.compile()

    def ratio(text):
        return estimate_tokens(text) / len(compiled.encode(text, add_special_tokens=False).ids)

    assert [text for text in ENGLISH + NAMES + OTHER if ratio(text) < 1] == []
    assert [text for text in ENGLISH + NAMES if ratio(text) > 1.6] == []
