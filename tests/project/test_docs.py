"""The commands and examples in the docs, run as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from hitherto.settings import Settings
from tests.support.deployment import clean_environment
from tests.support.embedded import serving

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_shell_commands_work_on_a_fresh_server(tmp_path):
    (tmp_path / "MEMORY.md").write_text(blocks("docs/files.md", "markdown")[0])
    (tmp_path / "facts.csv").write_text("subject,predicate,value\nAnn,worksAt,Acme\n")
    with serving(tmp_path / "data") as server:
        environment = clean_environment(url=server.url)
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"

        def run(script):
            script = (
                script.replace(". .venv/bin/activate", "")
                .replace("localhost:8080", server.url)
                .replace("curl -s", "curl -sf")
            )
            done = subprocess.run(
                ["bash", "-ec", script], env=environment, cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 0, script + done.stderr
            return done.stdout

        assert re.search(
            "Terraform.*active.*Helm.*superseded.*gives another value.*helm",
            run(blocks("README.md", "sh")[1]),
            re.DOTALL,
        )
        for page in ("api", "recall", "branches", "files"):
            assert "".join(map(run, blocks(f"docs/{page}.md", "sh")))


@pytest.mark.parametrize("example", [*sorted(path.name for path in (ROOT / "docs/examples").glob("*.py")), "python.md"])
def test_the_examples_run(example, tmp_path):
    code = (
        blocks("docs/python.md", "python")[0]
        if example == "python.md"
        else (ROOT / "docs/examples" / example).read_text()
    )
    done = subprocess.run(
        [sys.executable, "-c", code], env=clean_environment(), cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout, done.stderr


def test_every_setting_is_documented():
    page = (ROOT / "docs/operations.md").read_text()
    assert [name for name in Settings.__struct_fields__ if f"`{name.upper()}`" not in page] == []
