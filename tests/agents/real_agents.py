"""Claude Code and Codex themselves, against a stand-in model. `make test-agents` installs them and runs this."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.coder import Coder
from tests.support.stand_in import StandIn

PROGRAMS = Path(__file__).parents[2] / ".agents/node_modules/.bin"
CODEX_CONFIG = """model = "stand-in"
model_provider = "local"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false

[model_providers.local]
name = "local"
base_url = "{url}/v1"
wire_api = "responses"
"""


class Claude:
    def __init__(self, coder, model):
        self.coder = coder
        coder.environment |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "stand-in"}
        coder.environment |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        coder.hitherto("setup", "claude")

    def say(self, prompt, approve=False):
        """With `approve`, a second hook stands in for the user who says yes."""
        decision = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
        user = {"type": "command", "command": f"sleep 2; echo '{json.dumps(decision)}'"}
        settings = json.dumps({"hooks": {"PermissionRequest": [{"hooks": [user]}]}} if approve else {})
        self.coder.run(PROGRAMS / "claude", "-p", prompt, "--permission-mode", "default", "--settings", settings)


class Codex:
    def __init__(self, coder, model):
        self.coder, config = coder, coder.home / ".codex/config.toml"
        config.parent.mkdir()
        config.write_text(CODEX_CONFIG.format(url=model.url))
        coder.hitherto("setup", "codex")
        table = "[mcp_servers.hitherto]\n"  # the stand-in calls a tool at once, so Codex has to wait for the server
        config.write_text(config.read_text().replace(table, table + "required = true\n"))
        assert "until you trust them" in coder.hitherto("doctor")
        with self.app_server() as (ask, _):
            [listed] = ask("hooks/list", cwds=[str(coder.project)])["data"]
        with config.open("a") as file:
            for hook in listed["hooks"]:
                file.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    @contextmanager
    def app_server(self, approve=False):
        """The protocol that Codex's own front ends speak, in which a user's answer can be given."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        command = [PROGRAMS / "codex", "app-server"]
        with subprocess.Popen(command, env=self.coder.environment, cwd=self.coder.project, **pipes) as server:

            def until(wanted):
                for message in map(json.loads, server.stdout):
                    if "id" in message and "method" in message:
                        answer = "accept" if approve else "decline"
                        result = {"decision": answer, "action": answer, "content": {}}
                        print(json.dumps({"id": message["id"], "result": result}), file=server.stdin)
                    elif wanted in (message.get("id"), message.get("method")):
                        assert "error" not in message, message
                        return message.get("result")

            def ask(method, **params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin)
                return until(method)

            ask("initialize", clientInfo={"name": "test", "version": "1"})
            yield ask, until

    def say(self, prompt, approve=False):
        if not prompt.startswith("Please"):
            return self.coder.run(PROGRAMS / "codex", "exec", prompt)
        with self.app_server(approve) as (ask, until):
            thread = ask("thread/start", cwd=str(self.coder.project), approvalPolicy="on-request", sandbox="read-only")
            ask("turn/start", threadId=thread["thread"]["id"], input=[{"type": "text", "text": prompt}])
            until("turn/completed")


@pytest.fixture
def model():
    with StandIn() as running:
        yield running


@pytest.fixture(params=[Claude, Codex])
def agent(request, tenant, model, tmp_path):
    made = request.param(coder := Coder(tmp_path, url=tenant.url, api_key=tenant.key), model)
    assert "warn" not in coder.hitherto("doctor").partition("space is")[0]
    yield made
    coder.wait_for_couriers()


def test_what_was_said_in_one_conversation_reaches_the_model_in_the_next(agent, model, tenant):
    agent.say("The staging database is named quokka.")
    assert "- hitherto-memory: " in model.requests[-1]  # the skill
    agent.coder.wait_for_couriers()
    model.requests.clear()
    agent.say("Which name does the staging database have?")
    assert "user: The staging database is named quokka. (from 20" in model.requests[-1]
    agent.coder.wait_for_couriers()
    [space] = tenant.spaces()["items"]
    stored = [memory["assertion"]["statement"] for memory in tenant.but(space=space["space"]).memories().values()]
    assert len(stored) == 4 and sum("quokka" in text for text in stored) == 1


def test_the_tools_use_the_space_of_the_hooks(agent, model):
    agent.say("Please keep `Releases are signed with cosign.`", approve=True)
    agent.coder.wait_for_couriers()
    model.requests.clear()
    agent.say("ok, thanks")
    assert "Releases are signed with cosign. (recorded" in model.requests[-1]


def test_a_command_that_was_approved_and_succeeded_is_approved_again_once_that_is_on(agent):
    coder, made = agent.coder, agent.coder.project / "made"
    agent.say("Please run `touch made`", approve=True)
    agent.say("Please run `touch nowhere/made`", approve=True)
    agent.say("Please run `touch refused`")
    assert coder.precedents() == [
        ("touch refused", "not run", 0),
        ("touch nowhere/made", "failed", 0),
        ("touch made", "succeeded", 0),
    ]
    made.unlink()
    coder.hitherto("precedents", "approve", "on")
    agent.say("Please run `touch made other`")
    assert not made.exists()
    agent.say("Please run `touch made`")
    assert made.exists()
