"""Reading the output of EXPLAIN (FORMAT JSON)."""


def scans(plan):
    """At any depth, as Citus puts its workers' plans within its own."""
    if isinstance(plan, dict):
        if "Index Name" in plan or plan.get("Node Type") == "Seq Scan":
            yield plan
        plan = list(plan.values())
    for part in plan if isinstance(plan, list) else ():
        yield from scans(part)
