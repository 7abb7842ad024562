"""What talks to a server runs where Unix's modules and functions are missing, as they are on Windows."""

import json
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from tests.support.coder import Coder
from tests.support.deployment import HITHERTO

# Python runs this at every start, so it reaches the courier too. The standard library has chosen its ways by then.
NO_UNIX = """
import asyncio, builtins, fcntl, os, shutil, signal, socket, subprocess, sys, zoneinfo
for name in "fcntl pwd grp resource termios tty pty uvloop".split():
    sys.modules[name] = None
for name in "geteuid getuid getgid getegid fork setsid killpg getpgid chown fchown fchmod nice".split():
    delattr(os, name)
socket.socketpair = lambda pair=socket.socketpair, family=socket.AF_UNIX: pair(family)
del signal.SIGKILL, signal.SIGHUP, signal.alarm, socket.AF_UNIX
zoneinfo.reset_tzpath([])

def load(name, importer=None, *rest, real=builtins.__import__, **named):
    # The MCP library has another way for Windows, which it picks by sys.platform.
    if name == "fcntl" and (importer or {}).get("__name__", "").startswith("mcp."):
        return fcntl
    return real(name, importer or named.pop("globals", None), *rest, **named)
builtins.__import__ = load
"""
EVERYDAY = """
import hitherto, hitherto.integrations.langchain, hitherto.integrations.langgraph
from click.testing import CliRunner
from hitherto.cli.main import hitherto as cli

with hitherto.connect() as client:
    client.execute("s", "create")
hitherto.AgentMemory(dimensions=1, space="vectors").add("a", [1])
for line in [
    "--help", "remember -s s Tea", "recall -s s Tea", "spaces", "ingest - -s s --timezone Asia/Tokyo",
    "export -s s -o s.archive", "memory-md export -s s", "branch list -s s", "erasures", "setup claude", "precedents",
]:
    done = CliRunner().invoke(cli, line.split(), input="Coffee.", catch_exceptions=False)
    assert done.exit_code == 0, (line, done.output)
for start in (lambda: hitherto.connect("folder"), lambda: cli(["serve"])):
    try:
        start()
    except hitherto.HithertoError as failure:
        print(failure.message)
"""


@pytest.fixture
def coder(tenant, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NO_UNIX)
    coder = Coder(tmp_path, url=tenant.url, api_key=tenant.key)
    coder.environment["PYTHONPATH"] = str(tmp_path)
    return coder


def test_the_client_and_the_everyday_commands_work_and_the_stack_is_explained(coder):
    assert coder.run(sys.executable, "-c", EVERYDAY).count("do not run on Windows") == 2


async def test_what_a_hook_hears_is_recalled_over_mcp(coder):

    event = {"session_id": "one", "cwd": str(coder.project), "prompt": "The staging database is named orion."}
    for name in ("UserPromptSubmit", "Stop"):
        coder.hitherto("hook", input=json.dumps(event | {"hook_event_name": name}))
    coder.wait_for_couriers()
    arguments = [*HITHERTO[1:], "mcp", "--project"]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=coder.environment, cwd=coder.project)
    async with Client(stdio_client(command)) as client:
        assert "orion" in (await client.call_tool("memory_recall", {"query": "staging database"})).content[0].text
