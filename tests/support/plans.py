"""Reading the output of EXPLAIN (FORMAT JSON)."""


def scans(plan):
    if "Index Name" in plan or plan["Node Type"] == "Seq Scan":
        yield plan
    for child in plan.get("Plans", ()):
        yield from scans(child)
