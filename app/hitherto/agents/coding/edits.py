"""What setup changes in each agent's files. An edit goes from text to text, and keeps all else as it is."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

SERVER = "hitherto"
NAMES = {"claude": "Claude Code", "codex": "Codex"}
_MCP_ARGUMENTS = ["mcp", "--project"]
_SKILL = Path(__file__).with_name("SKILL.md")
_COMMON_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd", "PreToolUse", "PermissionRequest")
EVENTS = {"claude": (*_COMMON_EVENTS, "PostToolUse", "PostToolUseFailure"), "codex": (*_COMMON_EVENTS, "PostToolUse")}
_OUR_HOOK = re.compile(r"(.*[/\\ ])?hitherto(\.exe)?['\"]? hook")
# Codex starts a server with these alone of the user's variables.
_PASSED_ON = ["HITHERTO_URL", "HITHERTO_API_KEY", "HITHERTO_SPACE", "HITHERTO_DATA_DIR", "HITHERTO_CACHE_DIR"]
_PASSED_ON += ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"]

Document = dict[str, Any]


class Edit(NamedTuple):
    """A file that does not exist is the empty text. Both functions raise ValueError for one that they cannot read."""

    path: Path
    what: str
    add: Callable[[str], str]
    remove: Callable[[str], str]


def home_of(agent: str) -> Path:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR" if agent == "claude" else "CODEX_HOME")
    return Path(chosen).expanduser().absolute() if chosen else Path.home() / f".{agent}"


def _program(shared: bool) -> list[str]:
    """A project's files are shared with others, so they name no path of this machine if they need not."""
    if shared and shutil.which("hitherto"):
        return ["hitherto"]
    found = shutil.which("hitherto", path=Path(sys.executable).parent) or shutil.which("hitherto")
    return [str(Path(found).absolute())] if found else [sys.executable, "-P", "-m", "hitherto"]


def edits_for(agent: str, project: Path | None) -> list[Edit]:
    folder, program = project / f".{agent}" if project else home_of(agent), _program(shared=bool(project))
    server = {"command": program[0], "args": [*program[1:], *_MCP_ARGUMENTS]}
    add_hooks = partial(_add_hooks, EVENTS[agent], shlex.join([*program, "hook"]))
    hooks = folder / ("settings.json" if agent == "claude" else "hooks.json")
    if agent == "codex":
        path, table, edited = folder / "config.toml", "mcp_servers", _edited_toml
        server |= {"env_vars": _PASSED_ON}
    else:
        beside = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        path, table, edited = project / ".mcp.json" if project else beside / ".claude.json", "mcpServers", _edited_json
        server = {"type": "stdio"} | server
    add_server, remove_server = partial(_add_server, table, server), partial(_remove_server, table)
    skill = folder / "skills/hitherto-memory/SKILL.md"
    return [
        Edit(hooks, "the hooks", partial(_edited_json, add_hooks), partial(_edited_json, _remove_hooks)),
        Edit(path, "the MCP server", partial(edited, add_server), partial(edited, remove_server)),
        Edit(skill, "the skill", lambda _: _SKILL.read_text(encoding="utf-8"), lambda _: ""),
    ]


def _edited_json(change: Callable[[Document], None], text: str) -> str:
    """It keeps the file's indentation, line ends and byte order mark."""
    body = text.removeprefix("\ufeff")
    document = json.loads(body) if body.strip() else {}
    before = json.dumps(document)
    change(_typed(document, dict, "the file"))
    if json.dumps(document) == before:
        return text
    indent = re.match(r"\s*\{\r?\n([ \t]+)", body)
    written = json.dumps(document, indent=indent[1] if indent else 2, ensure_ascii=False)
    written = re.sub("[\ud800-\udfff]", lambda half: f"\\u{ord(half[0]):x}", written)
    written += "\n" * (body.endswith("\n") or not body.strip())
    return text[: len(text) - len(body)] + written.replace("\n", "\r\n" if "\r\n" in body else "\n") if document else ""


def _edited_toml(change: Callable[[Document], None], text: str) -> str:
    body = text.removeprefix("\ufeff")
    change(document := tomlkit.parse(body))
    return text[: len(text) - len(body)] + tomlkit.dumps(document)


def _typed(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be {'a list' if kind is list else 'an object'}")
    return value


def our_hooks(groups: Any) -> list[tuple[int, int]]:
    """Their places in an event's list: the group's number, and the hook's within it."""
    return [
        (number, index)
        for number, group in enumerate(groups if isinstance(groups, list) else ())
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for index, hook in enumerate(group["hooks"])
        if isinstance(hook, dict) and _OUR_HOOK.fullmatch(str(hook.get("command")))
    ]


def _add_hooks(events: tuple[str, ...], command: str, document: Document) -> None:
    """Ours go last, and stay where they are, as Codex forgets its trust in a hook that moves."""
    hooks = _typed(document.setdefault("hooks", {}), dict, "hooks")
    for event in events:
        groups = _typed(hooks.setdefault(event, []), list, f"hooks.{event}")
        for number, index in our_hooks(groups):
            groups[number]["hooks"][index]["command"] = command
        if not our_hooks(groups):
            hook = {"type": "command", "command": command, "timeout": 3 if event == "SessionEnd" else 10}
            groups.append({"matcher": "Bash", "hooks": [hook]} if event == "PreToolUse" else {"hooks": [hook]})


def _remove_hooks(document: Document) -> None:
    hooks = _typed(document.get("hooks", {}), dict, "hooks")
    for event, groups in list(hooks.items()):
        for number, index in reversed(our_hooks(groups)):
            del groups[number]["hooks"][index]
            if not groups[number]["hooks"]:
                del groups[number]
            if not groups:
                del hooks[event]
            if not hooks:
                del document["hooks"]


def _is_ours(server: Any) -> bool:
    return isinstance(server, dict) and list(server.get("args") or ())[-2:] == _MCP_ARGUMENTS


def _add_server(table: str, server: Document, document: Document) -> None:
    if table not in document:
        document[table] = {SERVER: server}
    elif SERVER not in _typed(document[table], dict, table):
        document[table][SERVER] = server
    elif not _is_ours(present := document[table][SERVER]):
        raise ValueError(f"another MCP server is named {SERVER}; rename or remove it")
    elif (present.get("command"), present["args"]) != (server["command"], server["args"]):
        present.update(command=server["command"], args=server["args"])


def _remove_server(table: str, document: Document) -> None:
    if _is_ours(_typed(document.get(table, {}), dict, table).get(SERVER)):
        del document[table][SERVER]
        if not document[table]:
            del document[table]
