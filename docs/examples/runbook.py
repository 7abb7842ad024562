"""A runbook that arrives out of order. Give a URL or a folder to keep what it stores."""

import sys
from datetime import date

import hitherto

with hitherto.connect(sys.argv[1] if len(sys.argv) > 1 else ":temporary:") as db:
    memory = db.space("runbook", predicates=[{"name": "deploys_with", "cardinality": "one"}])

    def record(tool: str, since: date) -> str:
        text = f"Production deploys with {tool}."
        return memory.remember(text, subject="production", predicate="deploys_with", value=tool, valid_from=since)

    terraform = record("Terraform", date(2026, 3, 2))
    helm = record("Helm", date(2026, 1, 5))  # older, though it arrives later

    today = memory.recall(subject="production")
    february = memory.recall("What did production deploy with in February 2026?", limit=1)
    print(today.context, february.context, sep="\n")
    assert [found.items[0].memory.assertion.id for found in (today, february)] == [terraform, helm]

    for node in memory.explain(helm).nodes:
        if node.resource.kind == "decision" and node.record["memory_id"] == helm:
            print("Why:", node.record["reason"])

    memory.outcome("release-42", success=True, used_memory_ids=[terraform])
