"""Plans, checked as the restricted role, under the settings that the service uses."""

import json
import re
from collections import defaultdict
from itertools import product, repeat
from pathlib import Path

import hitherto_sql
from hitherto.infra.database import PLANNER_SETTINGS
from tests.support.plans import scans

SOURCE = "".join(path.read_text() for path in (Path(__file__).parents[2] / "app").rglob("*.py"))
QUERIES = [name for name in hitherto_sql.blocks() if f'"{name}"' in SOURCE]
# Small tables, where a tenant's rows may be read in any way.
DIRECTORIES = {"tenant", "api_key", "space", "shard", "deployment", "migration", "job", "erasure", "selector"}


def test_every_query_is_used():
    included = set(re.findall(r"(?<=[{?|])([a-z_]+)[}|]", "".join(hitherto_sql.blocks().values())))
    assert set(hitherto_sql.blocks()) == set(QUERIES) | included


def test_every_query_seeks_by_the_leading_column_of_an_index_in_one_shard(deployment):
    indexes = deployment.sql("""SELECT indexrelid::regclass::text, indrelid::regclass::text, attname FROM pg_index
                             JOIN pg_attribute ON attrelid = indexrelid AND attnum = 1""")
    leading = {index: (table, column) for index, table, column in indexes}
    deployment.sql("INSERT INTO shard SELECT max(shard) + 1 FROM shard")
    deployment.sql("CALL create_partitions()")
    wrong = []
    with deployment.transaction(deployment.settings["database_url"]) as run:
        for setting in PLANNER_SETTINGS:
            run(f"SET LOCAL {setting}")
        for name, options in product(QUERIES, (0, 1)):  # on main with no option, and on a branch with every one
            query = hitherto_sql.query(name, defaultdict(repeat(options).__next__, shard=1))
            if ":shard" not in hitherto_sql.expand(name) or name == "nearest_by_graph":  # see test_cost.py
                continue
            run(f"PREPARE {name}_{options} AS {query.sql}")
            nulls = f"({', '.join(['NULL'] * len(query.parameters))})" if query.parameters else ""
            [explained] = json.loads(run(f"EXPLAIN (FORMAT JSON) EXECUTE {name}_{options} {nulls}")[0][0])
            for scan in scans(explained["Plan"]):
                table, column = leading.get(scan.get("Index Name"), (scan.get("Relation Name"), None))
                seeks = re.search(rf"\({column} [=<>]", scan.get("Index Cond", ""))
                if table not in DIRECTORIES and not (seeks and not re.search(r"_([2-9]|\d\d)$", table)):
                    wrong.append((name, table, scan.get("Index Name"), scan.get("Index Cond")))
    assert not wrong, "\n".join(map(str, wrong))
