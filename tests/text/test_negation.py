import pytest

import hitherto_sql
from hitherto.text.negation import count_denials

PAIRS = [
    ("Orla likes tea.", "Orla does not like tea."),
    ("Orla likes tea.", "Orla doesnt like tea."),
    ("Orla likes tea.", "ORLA DOESN’T LIKE TEA."),
    ("Orla likes tea.", "Orla dislikes tea."),
    ("Orla drinks tea.", "Orla stopped drinking tea."),
    ("Orla likes tea, not coffee.", "Orla no longer likes tea."),
    ("Orla likes not only tea.", "Orla never liked tea."),
    ("Orla likes Dr No.", "Orla does not like Dr No."),
    ("Orla dislikes tea.", "Orla does not dislike tea."),
    ("Orla mag Tee.", "Orla mag keinen Tee."),
    ("Orla aime le thé.", "Orla n'aime pas le thé."),
    ("Орла любит чай.", "Орла не любит чай."),
    ("她喜欢茶。", "她不喜欢茶。"),
]


@pytest.mark.parametrize(("claim", "denial"), PAIRS)
def test_a_denial_has_one_more_than_its_claim(claim, denial):
    assert count_denials(denial) == count_denials(claim) + 1


def test_the_migration_counts_alike(service):
    migrations = "".join(migration.sql for migration in hitherto_sql.migrations())
    pattern = migrations.partition("AS denials")[2].split("$$")[1]
    texts = [text for pair in PAIRS for text in pair]
    count = "SELECT (SELECT count(*) FROM regexp_matches(text, $2, 'gix')) FROM unnest($1::text[]) text"
    assert [row[0] for row in service.sql(count, texts, pattern)] == list(map(count_denials, texts))
