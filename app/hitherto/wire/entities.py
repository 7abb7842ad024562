"""Entities and their names."""

from typing import Annotated, Literal

from msgspec import Meta, field

from hitherto.wire.base import ForUser, Revision, Visibility, check_id, check_ids, check_text
from hitherto.wire.errors import Code

MAX_ALIASES = 256
Aliases = Annotated[list[str], Meta(max_length=MAX_ALIASES, description="Other names for the same thing.")]
Shown = Annotated[Visibility, Meta(description="By default the team's, unless one of the names is private.")] | None


class PutEntity(ForUser, kw_only=True):
    id: str = ""
    name: str | None = None
    type: str | None = None
    aliases: Aliases | None = None
    visibility: Shown = None
    expected_revision: Revision | None = None

    def check(self, at: str = "") -> None:
        for name in ("id", "name", "type"):
            check_id(name, getattr(self, name))
        check_ids("aliases", self.aliases or ())


class AddAliases(ForUser, kw_only=True):
    subject: Annotated[str, Meta(description="The name to use from now on.")]
    aliases: Aliases
    visibility: Shown = None

    def check(self, at: str = "") -> None:
        check_id("subject", self.subject)
        check_ids("aliases", self.aliases)


class CorrectEntity(ForUser, kw_only=True):
    action: Literal["merge", "unmerge", "distinct"]
    source: str = field(name="from")
    to: str | None = None
    reason: str = ""
    replace: Annotated[bool, Meta(description="Merge it even if it is merged into another.")] = False
    pin_distinct: Annotated[bool, Meta(description="With unmerge: also mark the two as distinct.")] = False
    visibility: Shown = None
    expected_revision: Revision | None = None

    def check(self, at: str = "") -> None:
        check_id("from", self.source)
        check_id("to", self.to)
        check_text("reason", self.reason, least=0)
        if (self.to is None) == (needs := self.action in ("merge", "distinct")):
            raise Code.INVALID_CURATION.at("to", f"{'is needed for' if needs else 'cannot go with'} {self.action}")
        if (self.pin_distinct and self.action != "unmerge") or (self.replace and self.action != "merge"):
            raise Code.INVALID_CURATION.error("replace goes only with merge, and pin_distinct only with unmerge")
