"""The TypeScript client, packed and installed in a project elsewhere, against a real server."""

import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from hitherto.agents.mcp.offered import AGENT
from hitherto.client.connection import Client
from hitherto.client.space import Branch, Space
from hitherto.server.http.openapi import document
from hitherto.wire.spaces import IN_PASSING
from tests.project.test_docs import ROOT, check, examples
from tests.support.deployment import clean_environment

EXAMPLES = examples("docs/typescript.md", "ts")
# `fetch` has no connections to close, and `memory` only spells `execute` as Antfly's Python clients do.
ONLY_IN_PYTHON = {"close", "aclose", "memory"}
VERBS = """
import { connect } from "hitherto";
const verbs = (object) =>
  object === Object.prototype ? [] : [...Object.getOwnPropertyNames(object), ...verbs(Object.getPrototypeOf(object))];
const client = connect();
const space = await client.space("verbs");
const { config } = (await space.execute("inspect")).state;
console.log(JSON.stringify([config, ...[client, space, await space.branch()].map(verbs)]));
"""


class Project:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *command, tenant=None, **variables):
        environment = clean_environment(url=tenant and tenant.url, api_key=tenant and tenant.key) | variables
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """`ai` and the compiler are in a folder above it, so that nothing is fetched."""
    above = tmp_path_factory.mktemp("typescript")
    (above / "node_modules").symlink_to(ROOT / ".venv/js/node_modules")
    project = Project(above / "project")
    project.folder.mkdir()
    (project.folder / "package.json").write_text('{"type": "module"}')
    project.run("make", "-C", ROOT, "typescript-package", f"DIST={above}")
    project.run("npm", "install", "--offline", "--no-audit", "--no-fund", above / f"hitherto-{version('hitherto')}.tgz")
    shutil.copy(Path(__file__).with_name("typescript.test.ts"), project.folder)
    for number, example in enumerate(EXAMPLES):
        (project.folder / f"example{number}.ts").write_text(example.code)
    return project


def test_the_package_brings_nothing_with_it(project):
    assert [path.name for path in project.folder.glob("node_modules/[!.]*")] == ["hitherto"]


def test_the_examples_and_the_tests_fit_its_types_and_those_of_the_ai_sdk(project):
    options = {"strict": True, "noEmit": True, "module": "nodenext", "types": ["node"], "skipLibCheck": True}
    (project.folder / "tsconfig.json").write_text(json.dumps({"compilerOptions": options | {"lib": ["esnext", "dom"]}}))
    project.run("../node_modules/.bin/tsc")


def test_the_examples_print_what_the_page_says(project, tenant):
    assert EXAMPLES
    for number, example in enumerate(EXAMPLES):
        check(example.prints, project.run("node", f"example{number}.ts", tenant=tenant))


def test_retries_jobs_pages_errors_and_tools(project, tenant):
    project.run("node", "typescript.test.ts", tenant=tenant, AGENT_TOOLS=" ".join(f"memory_{a.name}" for a in AGENT))


def test_it_has_every_verb_of_the_python_client_and_makes_the_same_spaces(project, tenant):
    config, *verbs = json.loads(project.run("node", "--input-type=module", "-e", VERBS, tenant=tenant))
    for kind, theirs in zip((Client, Space, Branch), verbs, strict=True):
        ours = {name for name in dir(kind) if not name.startswith("_")} - ONLY_IN_PYTHON
        missing = {re.sub("_(.)", lambda found: found[1].upper(), name) for name in ours} - set(theirs)
        assert not missing, f"add these to {kind.__name__} in app/typescript/src/client.ts"
    assert config == tenant.new_space(**IN_PASSING).inspect()["state"]["config"]


def test_the_document_tells_a_reply_from_a_request():
    schemas = document()["components"]["schemas"]
    assert schemas["Memory"]["properties"]["assertion"] == {"$ref": "#/components/schemas/ClaimReply"}
    sent, answered = schemas["Claim"], schemas["ClaimReply"]
    assert "valid_from" not in sent["required"] and sent["additionalProperties"] is False
    assert answered["required"] == list(sent["properties"]) and "additionalProperties" not in answered
    assert [choice["type"] for choice in answered["properties"]["valid_from"]["anyOf"]] == ["integer", "null"]
