import json
import os
import tomllib

import pytest
from click.testing import CliRunner

from hitherto.agents.coding.checks import examine_agents
from hitherto.agents.coding.places import destination
from hitherto.cli.main import hitherto
from tests.support.coder import repository

THEIRS = {"hooks": [{"type": "command", "command": "notify-send é"}]}
JSON_FILES = [
    None,
    "{}",
    "",
    json.dumps({"hooks": {}, "mcpServers": {}, "n": 1.50}),
    json.dumps({"model": "x", "hooks": {"Stop": [THEIRS]}, "mcpServers": {"other": {}}}, indent=4) + "\n",
    "\ufeff" + json.dumps({"hooks": {"Stop": [THEIRS]}}, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
]
TOML_FILES = [
    None,
    "",
    '# Mine.\nmodel = "x"  # the fast one',
    '[mcp_servers.other]\ncommand = "x"\n\n# Last.\n[tui]\nbell = true\n',
    'mcp_servers = { other = { command = "x" } }\n',
    'model = "x"\r\n[mcp_servers]\r\n',
]
FILES = {
    ("claude", False): ("home/.claude/settings.json", "home/.claude.json"),
    ("claude", True): ("ledger/.claude/settings.json", "ledger/.mcp.json"),
    ("codex", False): ("home/.codex/hooks.json", "home/.codex/config.toml"),
    ("codex", True): ("ledger/.codex/hooks.json", "ledger/.codex/config.toml"),
}


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("XDG_", "HITHERTO_", "CLAUDE", "CODEX"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home")), (tmp_path / "home").mkdir()
    monkeypatch.chdir(repository(tmp_path / "ledger"))


def setup(*arguments, **environment):
    return CliRunner().invoke(hitherto, ["setup", *arguments], env=environment, catch_exceptions=False).output


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(("agent", "project"), FILES)
@pytest.mark.parametrize("number", range(len(JSON_FILES)))
def test_setup_keeps_the_rest_is_done_once_and_is_undone_exactly(tmp_path, agent, project, number):
    hooks, servers = paths = [tmp_path / name for name in FILES[agent, project]]
    for path in paths:
        if (text := (TOML_FILES if path.suffix == ".toml" else JSON_FILES)[number]) is not None:
            path.parent.mkdir(exist_ok=True), path.write_bytes(text.encode())
    arguments, before = [agent, *["--project"] * project], everything_in(tmp_path)
    assert "+++" in setup(*arguments, "--dry-run") and everything_in(tmp_path) == before
    assert setup(*arguments).count("Added") == 3
    *others, ours = json.loads(hooks.read_bytes())["hooks"]["Stop"]
    assert others == [THEIRS] * (number > 3) and ours["hooks"][0]["command"].endswith("hitherto hook")
    table = tomllib.loads(servers.read_text()) if agent == "codex" else json.loads(servers.read_bytes())
    assert table["mcp_servers" if agent == "codex" else "mcpServers"]["hitherto"]["args"] == ["mcp", "--project"]
    after = everything_in(tmp_path)
    assert setup(*arguments).count("No change") == 3 and everything_in(tmp_path) == after
    setup(*arguments, "--remove")
    assert everything_in(tmp_path) == before


def test_remove_keeps_what_was_changed_since_and_a_link_stays_a_link(tmp_path):
    (kept := tmp_path / "dotfiles.json").write_text('{"a":1}')
    (settings := tmp_path / "home/.claude/settings.json").parent.mkdir()
    settings.symlink_to(kept)
    setup("claude")
    changed = json.loads(kept.read_text()) | {"b": 2}
    changed["hooks"]["Stop"].append(THEIRS)
    kept.write_text(json.dumps(changed))
    setup("claude", "--remove")
    assert settings.is_symlink() and json.loads(kept.read_text()) == {"a": 1, "b": 2, "hooks": {"Stop": [THEIRS]}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{\n"a": 1,\n}', "line 3"), ("[]", "must be an object"), ('{"mcpServers": {"hitherto": {}}}', "another MCP")],
)
def test_a_file_that_cannot_be_edited_stops_every_change(tmp_path, text, cause):
    (tmp_path / "home/.claude.json").write_text(text)
    before = everything_in(tmp_path)
    with pytest.raises(Exception, match=cause):
        setup("claude")
    assert everything_in(tmp_path) == before


def test_the_server_is_saved_for_the_user_alone_and_doctor_checks_it(tenant, tmp_path, monkeypatch):
    def findings():
        return "\n".join(f"{severity} {text}" for severity, text in examine_agents() if severity != "ok")

    assert list(examine_agents()) == []
    setup("codex", "--project", HITHERTO_URL=tenant.url, HITHERTO_API_KEY=tenant.key)
    holding = [path for path, content in everything_in(tmp_path).items() if content and tenant.key.encode() in content]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holding] == [("agents.json", 0o600)]
    assert destination()[:2] == (tenant.url, tenant.key)
    assert findings() == "warn Codex skips the hooks until you trust them: start it, and type /hooks"
    monkeypatch.setenv("HITHERTO_URL", tenant.url + "/")
    (tmp_path / "ledger/.codex/config.toml").unlink()
    assert "FAIL Codex lacks the MCP server" in findings() and "FAIL send a key" in findings()


def test_setup_says_how_far_the_choice_of_a_server_reaches():
    assert "all your projects" in setup("claude", "--project", "--url", "https://memory.example.com", "--dry-run")
    assert "HITHERTO_URL is set" in setup("claude", "--url", "embedded", HITHERTO_URL="https://memory.example.com")
