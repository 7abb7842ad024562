"""Creating, listing and inspecting spaces."""

import re
import secrets

from hitherto.core.call import Call
from hitherto.core.jobs.receipts import write_once
from hitherto.core.memory.cursors import seal, unseal
from hitherto.core.memory.model import Branch, Space, parse_config
from hitherto.core.memory.scope import Scope, check_space_allowed
from hitherto.core.memory.write import Write
from hitherto.features.embedding.job import pending_config, warn_of_refused
from hitherto.features.spaces.configure import adopt
from hitherto.features.tenants.keys import lock_tenant
from hitherto.infra.database import Session
from hitherto.infra.hashing import Hasher
from hitherto.wire.base import Named, Page, Read
from hitherto.wire.errors import Code
from hitherto.wire.receipts import Receipt
from hitherto.wire.spaces import (
    Capabilities,
    Config,
    CreateSpace,
    Inspection,
    Spaces,
    SpaceState,
    SpaceSummary,
    check_space_name,
)

_FIRST_REVISION = 2  # that of creating a space


async def create(call: Call, request: CreateSpace) -> Receipt:
    if call.branch:
        raise Code.INVALID_REQUEST.at("branch", "a space is created on main; send no branch")
    call.space, call.action = request.space, "create"
    return await write_once(call, request, _configure_first, _find_or_insert)


async def put_space(call: Call, config: Config) -> Receipt:
    check_space_name("space", call.space)
    return await create(call, CreateSpace(space=call.space, config=config))


async def insert_space(session: Session, call: Call, name: str, salt: bytes | None = None) -> Space:
    """The space of this name, locked. If there was none, it is new and has revision 1."""
    check_space_allowed(call, call.space)
    await lock_tenant(session)  # which also makes the count below exact
    await session.fetch("insert_space", name=name, salt=salt or secrets.token_bytes(16), owner=call.caller.principal)
    space = Space.from_row((await session.fetch("lock_space", name=name))[0])
    most = call.caller.limits.max_spaces
    if space.revision == 1 and most is not None and await session.value("count_spaces") > most:
        raise Code.QUOTA_EXCEEDED.error(f"the tenant may have {most} spaces; delete one or ask for more")
    return space


async def _find_or_insert(session: Session, call: Call, _request: CreateSpace) -> tuple[Space, Branch]:
    space = await insert_space(session, call, call.space)
    return space, space.main


async def _configure_first(write: Write, request: CreateSpace) -> None:
    if write.space.revision > 1:
        raise Code.SPACE_EXISTS.at("space", "this name is taken; use the space, or choose another name")
    await write.save_config(await adopt(write, request.config), settled=True)


async def inspect(scope: Scope, _request: Read) -> Inspection:
    space, config = scope.space, scope.config
    if scope.revision < space.generation:
        if not (text := await scope.value("config_at")):
            raise Code.REVISION_NOT_FOUND.error("the space did not exist yet at that point")
        config = parse_config(text)[0]
    state = SpaceState(
        table_id=space.space_id,
        space=scope.call.space,
        config=config,
        pending_config=pending_config(config, space.vectors),
        revision=scope.revision,
        purged_revision=space.purged_revision,
        owner=space.owner,
        created_at=space.created_at,
    )
    capabilities = Capabilities(generator_available=bool(scope.call.service.endpoints.named))
    return Inspection(state=state, capabilities=capabilities, warnings=warn_of_refused(scope))


async def list_spaces(call: Call, request: Page) -> Spaces:
    hasher = Hasher(call.service.hash_key)
    after = unseal(hasher, b"spaces", request.cursor) if request.cursor else ""
    async with call.looking() as session:
        rows = await session.fetch("list_spaces", after=after, allowed=call.caller.spaces, limit=request.limit + 1)
        total = await session.value("count_allowed_spaces", allowed=call.caller.spaces)
    page = [SpaceSummary(**row) for row in rows[: request.limit]]
    cursor = seal(hasher, b"spaces", page[-1].space) if len(rows) > len(page) else None
    return Spaces(items=page, next_cursor=cursor, total=total)


async def configuration(scope: Scope, request: Named) -> Config:
    """Generation 1 is another name for the config that the space was created with."""
    if not re.fullmatch("[0-9]{1,18}", request.id):
        raise Code.INVALID_REQUEST.at("id", "must be the number of a generation")
    wanted = int(request.id)
    row = await scope.at(max(wanted, _FIRST_REVISION)).row("config_at")
    if not row or wanted not in (1, row["generation"]):
        raise Code.NOT_FOUND.at("id", "no config has this generation")
    return parse_config(row["config"])[0]
