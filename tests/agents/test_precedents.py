"""Approving by precedent, with recorded events. None of it needs a server."""

import io
import json
import sys

import pytest
from click.testing import CliRunner

from hitherto.agents.coding import hook
from hitherto.cli.main import hitherto
from tests.agents.test_hooks import recorded
from tests.support.coder import repository

ALLOW = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


def precedents(*arguments):
    done = CliRunner().invoke(hitherto, ["precedents", *arguments])
    assert done.exit_code == 0, done.output
    return done.output


def listed(*options):
    return [(item["input"], item["outcome"]) for item in json.loads(precedents("--json", *options))["items"]]


class Agent:
    def __init__(self, name, folder, monkeypatch, capsys):
        self.name, self.folder, self.monkeypatch, self.capsys = name, folder, monkeypatch, capsys
        self.call = 0

    def writes(self, kind, **payload):
        with (self.folder / "rollout").open("a") as file:
            print(json.dumps({"type": kind, "payload": payload}), file=file)

    def send(self, name, command, **fields):
        event = next(event for event in recorded(self.name) if event["hook_event_name"] == name)
        event |= {"session_id": "one", "cwd": str(self.folder), "transcript_path": str(self.folder / "rollout")}
        event |= {"prompt_id" if self.name == "claude" else "turn_id": "turn"}
        event |= {} if name == "PermissionRequest" else {"tool_use_id": f"call{self.call}"}
        event["tool_input"]["command"] = command
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event | fields).encode())))
        hook.main()
        return json.loads(self.capsys.readouterr().out or "null")

    def asks(self, command, options=(), **fields):
        self.writes("response_item", type="function_call_output", call_id=f"call{self.call}")
        self.call += 1
        arguments = json.dumps({"cmd": command, "justification": f"Try {self.call}"} | dict(options))
        self.writes("response_item", type="function_call", call_id=f"call{self.call}", arguments=arguments)
        self.send("PreToolUse", command, **fields)
        return self.send("PermissionRequest", command, **fields)

    def runs(self, command, exit_code=0):
        self.writes("event_msg", item={"type": "CommandExecution", "id": f"call{self.call}", "exit_code": exit_code})
        self.send("PostToolUseFailure" if exit_code and self.name == "claude" else "PostToolUse", command)


@pytest.fixture(params=["claude", "codex"])
def agent(request, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.chdir(project := repository(tmp_path / "ledger"))
    return Agent(request.param, project, monkeypatch, capsys)


def test_only_what_was_approved_and_succeeded_is_approved_and_only_once_that_is_on(agent):
    agent.asks("make test"), agent.runs("make test")
    assert agent.asks("make test") is None
    agent.runs("make test"), agent.asks("make fail"), agent.runs("make fail", exit_code=2), agent.runs("ls")
    agent.asks("rm -r x"), agent.send("PreToolUse", "rm -r x"), agent.runs("rm -r x")  # refused, then in a sandbox
    assert listed("--all") == [("rm -r x", "not run"), ("make fail", "failed"), ("make test", "succeeded")]
    assert listed() == [("make test", "succeeded")]
    precedents("approve", "on")
    assert agent.asks("make test") == agent.asks("make test") == ALLOW
    for command in ("make fail", "rm -r x", "ls", "make", "make test ", "make test && rm -r x", "MAKE test"):
        assert agent.asks(command) is None
    (elsewhere := agent.folder / "docs").mkdir()
    assert agent.asks("make test", cwd=str(elsewhere)) is agent.asks("make test", tool_name="Monitor") is None
    assert agent.asks("", tool_input={"command": "make test", "dangerouslyDisableSandbox": True}) is None


def test_a_precedent_ends_when_it_is_revoked_or_the_user_says_no(agent):
    for command in ("make a", "make b", "make c password=hunter2"):
        agent.asks(command), agent.runs(command)
    agent.asks("make a")
    precedents("approve", "on")
    precedents("revoke", json.loads(precedents("--json"))["items"][1]["id"])
    assert agent.asks("make a") is agent.asks("make b") is agent.asks("make c password=other1") is None
    assert listed() == [("make c password=[REDACTED]", "succeeded")]
    precedents("approve", "off")
    assert agent.asks("make c password=hunter2") is None


def test_approving_is_for_one_project(agent, tmp_path, monkeypatch):
    agent.asks("make"), agent.runs("make")
    monkeypatch.chdir(repository(tmp_path / "other"))
    precedents("approve", "on")
    assert listed() == [] and agent.asks("make") is None


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_what_codex_leaves_out_of_a_request_must_be_the_same_too(agent):
    agent.asks("git clean -fd"), agent.runs("git clean -fd")
    precedents("approve", "on")
    assert agent.asks("git clean -fd", {"workdir": str(agent.folder), "yield_time_ms": 9}) == ALLOW
    for options in ({"workdir": "/srv/other"}, {"workdir": "docs"}, {"shell": "./mine"}):
        assert agent.asks("git clean -fd", options) is None
    assert agent.asks("git clean -fd") == ALLOW
    to_a_host = {"command": "git clean -fd", "description": "network-access example.com"}
    assert agent.asks("git clean -fd", tool_input=to_a_host) is None
