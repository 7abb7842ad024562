"""What would go, as a person is shown it before they agree: rows by whom they are about, and their fingerprint."""

from collections import Counter, defaultdict

from hitherto.core.call import Call
from hitherto.core.memory.model import Item
from hitherto.features.erasure.held import Held, summary
from hitherto.features.identity.directory import NO_SUBJECT
from hitherto.infra.hashing import Hasher
from hitherto.wire.codec import encode
from hitherto.wire.erasure import Group, Sample

_SHOWN_LENGTH = 2000


def _named_by(item: Item) -> str:
    body = item.body
    subject = body.get("subject") != NO_SUBJECT and body.get("subject")
    return subject or body.get("entity") or ", ".join(body.get("data_subjects", ())) or item.user_id or ""


class Showing:
    def __init__(self) -> None:
        self._rows: dict[int, Sample] = {}  # by item id; the lines of imports, which have none, count down from 0
        self._linked = defaultdict[int, list[int]](list)
        self._authors: dict[int, str] = {}

    def add(self, held: Held) -> None:
        row, item = summary(held), held.item
        if len(row.text) > _SHOWN_LENGTH:
            row.text = row.text[:_SHOWN_LENGTH] + "…"
        if not isinstance(item, Item):
            row.about = next((claim.subject for claim in item.assertions), "")
            self._rows[-len(self._rows)] = row
            return
        row.about, self._rows[item.item_id] = _named_by(item), row
        self._authors[item.item_id] = item.body.get("author", "")
        for target in filter(None, (link.target_id for link in item.links)):
            self._linked[item.item_id].append(target)
            self._linked[target].append(item.item_id)

    def fingerprint(self, call: Call) -> str:
        """Stored items never change, so their ids say it all."""
        stored = sorted((item_id, row.kind) for item_id, row in self._rows.items() if item_id > 0)
        staged = [row.text for item_id, row in self._rows.items() if item_id <= 0]
        return Hasher(call.service.hash_key).digest(b"preview", encode([stored, staged])).hex()

    def grouped(self) -> tuple[list[Group], list[Sample]]:
        """The largest group first. A row that names nobody is about what it is linked to, or else its author."""
        named = {item_id: row.about for item_id, row in self._rows.items() if row.about}
        for item_id, row in self._rows.items():
            linked = (named[other] for other in self._linked[item_id] if other in named)
            row.about = row.about or min(linked, default=self._authors.get(item_id, ""))
        sizes = Counter(row.about for row in self._rows.values())
        groups = [Group(about, sizes[about]) for about in sorted(sizes, key=lambda about: (-sizes[about], about))]
        rows = sorted(self._rows.values(), key=lambda row: (-sizes[row.about], row.about, row.space, row.kind, row.id))
        return groups, rows
