"""The same statements, in a form that Citus can plan. One server never sees this form."""

import re
from functools import cache, lru_cache

from hitherto_sql import migrations

_VISIBLE = re.compile(r"FUNCTION visible\((.*?)\) RETURNS.*?\$\$(.*?)\$\$", re.DOTALL)
_CALL = re.compile(r"(?<=FROM )visible(?=\()")
_TOKEN = re.compile(r"'[^']*'|[()]")
_VERB = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE)\b")
_UNPACKING = re.compile(r"(?<= AS )(?=\(\s*SELECT \* FROM json_to_recordset)")
_ORDERING = re.compile(r" WHERE \(SELECT count\(\*\) FROM \w+\) >= 0")
_STATEMENT = re.compile(r"(?:--[^\n]*|'[^']*'|(\$\w*\$).*?\1|BEGIN ATOMIC.*?;\s*END\b|[^;])+", re.DOTALL)
_NO_STATISTICS = r"ALTER (?:COLUMN )?\w+ SET STATISTICS 0"
_STATISTICS_CLAUSE = re.compile(rf",\s*{_NO_STATISTICS}")
_STATISTICS_STATEMENT = re.compile(rf"ALTER TABLE \w+\s+{_NO_STATISTICS};")


@lru_cache(maxsize=8192)
def for_cluster(sql: str) -> str:
    sql = inline_visible(sql)
    return _writes_as_steps(_unshared(sql)) if sql.startswith(("WITH", "INSERT")) else sql


def migration_for_cluster(sql: str) -> list[str]:
    """Its statements one by one, as Citus sends a worker the whole text that a statement came in.

    Citus sets no statistics target on a distributed table. There, a scrub clears the statistics itself.
    """
    sql = _STATISTICS_STATEMENT.sub("", _STATISTICS_CLAUSE.sub("", sql))
    return [found[0] for found in _STATEMENT.finditer(sql) if re.sub("--.*", "", found[0]).strip()]


def inline_visible(sql: str) -> str:
    """Citus sends a worker the call of a function, and not the tables that it reads. So they are written out."""
    if not (call := _CALL.search(sql)):
        return sql
    rest = sql[call.end() :]
    end = _outline(rest).index(")")
    commas = [comma.end() for comma in re.finditer(",", _outline(rest[1:end]))]
    arguments = [rest[start + 1 : stop] for start, stop in zip([0, *commas], [*commas, end], strict=True)]
    names, body = _visible()
    given = dict(zip(names, arguments, strict=True))
    body = re.sub(rf"\b(?:{'|'.join(names)})\b", lambda name: f"({given[name[0]].strip()})", body)
    return f"{sql[: call.start()]}({body}){inline_visible(rest[end + 1 :])}"


@cache
def _visible() -> tuple[list[str], str]:
    """The parameters and the body of its latest definition."""
    parameters, body = _VISIBLE.findall("".join(migration.sql for migration in migrations()))[-1]
    return [parameter.split()[0] for parameter in parameters.split(",")], re.sub("--.*", "", body)


def _unshared(sql: str) -> str:
    """Citus sends every node the rows of a step that an INSERT reads. So each INSERT unpacks the given rows for itself,
    and a condition goes that is there only to put two writes in order.
    """
    return _ORDERING.sub("", _UNPACKING.sub("NOT MATERIALIZED ", sql))


def _writes_as_steps(sql: str) -> str:
    """Every write becomes a step of a query's WITH, which Citus runs in order. So no step may need the rows as they
    were before an earlier one. And every INSERT returns its rows: it would else become a COPY, which policies refuse.
    """
    outline = _outline(sql)
    verb = _VERB.search(outline)
    assert verb
    steps, last = sql[: verb.start()], sql[verb.start() :]
    for step in reversed(list(re.finditer(r"(?<=\() +(?=\))", outline[: verb.start()]))):
        steps = steps[: step.start()] + _returning(steps[step.start() : step.end()]) + steps[step.end() :]
    if verb[0] == "SELECT" or (not steps and "SELECT" not in _outline(last)):
        return steps + last
    result = "SELECT * FROM written" if "RETURNING" in _outline(last) else "SELECT 1 WHERE false"
    return f"{steps + ',' if steps else 'WITH'} written AS ({_returning(last)}) {result}"


def _returning(step: str) -> str:
    return f"{step} RETURNING 1" if step.lstrip().startswith("INSERT") and "RETURNING" not in _outline(step) else step


def _outline(sql: str) -> str:
    """The text with blanks for all that is within quotes or brackets."""
    shown, depth, done = [], 0, 0
    for token in _TOKEN.finditer(sql):
        shown.append(" " * (token.start() - done) if depth else sql[done : token.start()])
        depth -= token[0] == ")"
        shown.append(" " * len(token[0]) if depth or token[0][0] == "'" else token[0])
        depth += token[0] == "("
        done = token.end()
    return "".join(shown) + (" " * (len(sql) - done) if depth else sql[done:])
