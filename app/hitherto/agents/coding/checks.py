"""What `hitherto doctor` finds about the coding agents that are set up, for the user and for this project."""

import json
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from re import sub

from hitherto.agents.coding import state as states
from hitherto.agents.coding.asking import ask, ask_space
from hitherto.agents.coding.edits import EVENTS, NAMES, Edit, edits_for, home_of, our_hooks
from hitherto.agents.coding.places import destination, log_file, read_choices
from hitherto.agents.coding.project import project_at, root_of
from hitherto.agents.coding.setup import text_of
from hitherto.wire.errors import Code, HithertoError

Finding = tuple[str, str]  # ok, warn or FAIL, and what was found


def _is_there(edit: Edit) -> bool:
    text = text_of(edit.path) or ""
    return edit.remove(text) != text


def examine_agents() -> Iterator[Finding]:
    """Nothing, if no agent is set up."""
    root, found, changed = root_of(Path.cwd()), False, read_choices().get("files", {})
    for agent in NAMES:
        for project in dict.fromkeys([None, root if root != Path.home() else None]):
            edits, present = edits_for(agent, project), []
            for edit in edits:
                with suppress(ValueError, OSError):
                    present += [edit] * _is_there(edit)
            if edits[0] in present or edits[1] in present or str(edits[0].path) in changed:
                found = True
                yield from _installation(agent, project, edits, present)
    if found:
        yield from _memory(project_at(root).space)


def _installation(agent: str, project: Path | None, edits: list[Edit], present: list[Edit]) -> Iterator[Finding]:
    name, again = NAMES[agent], f"run `hitherto setup {agent}{' --project' * bool(project)}`"
    for edit in edits:
        if edit in present:
            yield "ok", f"{name} has {edit.what}, in {edit.path}"
        else:
            yield "FAIL", f"{name} lacks {edit.what} in {edit.path}; {again}"
    if edits[0] not in present:
        return
    settings = json.loads(edits[0].path.read_bytes())
    places = {event: our_hooks(settings["hooks"].get(event)) for event in EVENTS[agent]}
    commands = {settings["hooks"][event][g]["hooks"][i]["command"] for event in places for g, i in places[event]}
    if missing := [event for event in places if not places[event]]:
        yield "FAIL", f"{name} has no hook for {', '.join(missing)}; {again}"
    for program in {shlex.split(command)[0] for command in commands}:
        if not shutil.which(program):
            yield "FAIL", f"the hooks of {name} run {program}, which is not there; {again}"
    if settings.get("disableAllHooks"):
        yield "FAIL", f"disableAllHooks is set in {edits[0].path}"
    if agent == "codex" and not _are_trusted(edits[0].path, places):
        yield "warn", "Codex skips the hooks until you trust them: start it, and type /hooks"


def _are_trusted(path: Path, places: dict[str, list[tuple[int, int]]]) -> bool:
    try:
        trusted = tomllib.loads(text_of(home_of("codex") / "config.toml") or "")["hooks"]["state"]
    except (KeyError, ValueError):
        return False
    labels = {event: sub("(?<=.)(?=[A-Z])", "_", event).lower() for event in places}
    keys = [f"{path}:{labels[event]}:{group}:{index}" for event in places for group, index in places[event]]
    return all(trusted.get(key, {}).get("trusted_hash") for key in keys)


def _memory(space: str) -> Iterator[Finding]:
    to = destination()
    yield "ok", f"this project's space is {space}, at {to.where}"
    try:
        grants = ask(to, "/memory/v1/whoami")["grants"]
        if not {"read", "write"} <= set(grants):
            yield "FAIL", "the hooks need a key with the grants read and write"
        ask_space(to, space, "")
        yield "ok", "the hooks can reach it"
    except HithertoError as failure:
        if failure.code == Code.SPACE_NOT_FOUND and "admin" in grants:
            yield "ok", "the first conversation will create it"
        elif failure.code == Code.SPACE_NOT_FOUND:
            yield "FAIL", f"the key cannot create a space; ask an admin to create {space}"
        elif failure.code == Code.UNAVAILABLE and not to.url:
            yield "ok", "the embedded stack is at rest, and starts with the next conversation"
        else:
            yield "FAIL", f"{failure.message}; check HITHERTO_URL and HITHERTO_API_KEY, and run setup again"
    with states.opened() as state:
        if waiting := states.count_waiting(state, space):
            last = (text_of(log_file()) or "").strip().rpartition("\n")[2]
            yield "warn", f"{waiting} turns wait for the next hook to send them. {log_file()} ends with: {last}"
