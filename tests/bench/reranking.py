"""What `rerank` buys on some of LoCoMo's conversations: `python -m tests.bench.reranking LOCOMO.json FIRST LAST`."""

import json
import sys
from pathlib import Path

from tests.bench.measure import running
from tests.bench.quality import WITH_MODEL, conversation_space, score_conversations
from tests.support.deployment import eventually


def main(locomo, first=1, last=10):
    samples = json.loads(Path(locomo).read_text())[int(first) - 1 : int(last)]
    with running() as (_, tenant):
        spaces = [conversation_space(tenant, sample, WITH_MODEL) for sample in samples]
        eventually(lambda: spaces[0].recall(query="hello", rerank=True)["reranked"], 600)
        print(f"Without: {score_conversations(samples, spaces)}", flush=True)
        print(f"With: {score_conversations(samples, spaces, rerank=True)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
