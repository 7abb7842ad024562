"""Finding a name from its start or a misspelling, among those that the reader may see.

The index holds only hashes of whole words. So a bounded number of names is compared one by one, and in a larger space
the index adds those that have a word of the query, or a word that is one slip from it.
"""

from collections import Counter

from hitherto.core.memory.identity import may_be_name
from hitherto.core.memory.scope import Scope
from hitherto.features.identity.directory import NO_SUBJECT, Directory
from hitherto.features.recall.arms import by_words, query_terms
from hitherto.features.recall.selection import Selection
from hitherto.text.likeness import completion, name_words, without_a_slip
from hitherto.wire.entities import FindNames, FoundName, FoundNames
from hitherto.wire.recall import Filters

_MOST_SCANNED = 25_000  # claims, and as many entities and aliases
_BY_WORDS = 256
_SPARE = 4  # several names may mean one entity


async def find_names(scope: Scope, request: FindNames) -> FoundNames:
    selection = Selection(scope, Filters(include_history=True))
    rows = await selection.fetch("names_written", scanned=_MOST_SCANNED)
    claims = Counter({row["name"]: row["claims"] for row in rows})
    declared = await scope.column("names_declared", scanned=_MOST_SCANNED)
    complete = len(declared) < 2 * _MOST_SCANNED and not (rows and rows[0]["scanned"] == _MOST_SCANNED)
    names = {*claims, *filter(None, declared), *(() if complete else await _by_words(selection, request.query))}
    scores = {name: score for name in names - {NO_SUBJECT} if (score := completion(request.query, name))}
    if not complete:
        scores[request.query] = 1  # it is left out below unless it is a name
    best = sorted(scores, key=lambda name: (-scores[name], -claims[name], len(name), name))[: request.limit * _SPARE]
    directory, found = await Directory.of(scope, best), dict[str, FoundName]()
    for name in best:
        if (meant := directory.meant(name)) and not directory.is_suppressed(name):
            found.setdefault(meant.entity.id, FoundName(id=meant.entity.id, name=name, score=round(scores[name], 3)))
    return FoundNames(items=list(found.values())[: request.limit], complete=complete)


async def _by_words(selection: Selection, query: str) -> set[str]:
    words = [spelling for word in name_words(query) for spelling in (word, *without_a_slip(word))]
    terms = query_terms(selection.scope, " ".join([query, *words]))
    matches = await by_words(selection, terms, _BY_WORDS, widens=False)
    bodies = [item.body for item in (await selection.scope.items(row["item_id"] for row in matches)).values()]
    values = (body["value"] for body in bodies if body["value"] != body["statement"])
    return {*(body["subject"] for body in bodies), *filter(may_be_name, values)}
