"""The commands and examples in the docs, run as they are written and held to what the pages say that they print.

A `text` block right after an example is its whole output, and an example without one prints nothing. In such a block,
`…` stands for any text within a line, and runs of spaces count as one.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from hitherto.settings import Settings
from tests.support.deployment import clean_environment
from tests.support.embedded import serving

ROOT = Path(__file__).parents[2]
PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

# Stands in for the reader's model: texts are near if they share words.
EMBEDDER = """
import re, zlib
from langchain_core.embeddings import Embeddings

class Words(Embeddings):
    def embed_query(self, text):
        places = [zlib.crc32(word.encode()) % 384 for word in re.findall("[a-z]+", text.lower())]
        return [float(places.count(place)) for place in range(384)]

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

embeddings = Words()
"""


class Example(NamedTuple):
    language: str
    code: str
    prints: str


def read(page):
    return (ROOT / page).read_text()


def examples(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", read(page), re.DOTALL | re.MULTILINE)
    return [Example(*one) for one in found if one[0] in languages]


def shows(promised, printed):
    def tidy(text):
        return "\n".join(" ".join(line.split()) for line in text.splitlines())

    return re.fullmatch(".*".join(map(re.escape, tidy(promised).split("…"))), tidy(printed)) is not None


def check(promised, printed):
    assert shows(promised, printed), f"The page says:\n{promised}\nIt printed:\n{printed}"


class Reader:
    """Someone with a fresh server, who types what the pages say."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url

    def environment(self, **settings):
        environment = clean_environment(**settings)
        return environment | {"PATH": f"{Path(sys.executable).parent}:{environment['PATH']}"}

    def run(self, *command):
        environment = self.environment(url=self.url)
        done = subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def shell(self, script):
        script = script.replace(". .venv/bin/activate", "").replace("localhost:8080", self.url)
        return self.run("bash", "-ec", script.replace("curl -s", "curl -sf"))

    def python(self, code):
        return self.run(sys.executable, "-c", code)

    def follow(self, page):
        runnable = [one for one in examples(page, "sh", "python") if one.code != "make serve\n"]  # the fixture's part
        assert runnable
        for language, code, prints in runnable:
            check(prints, self.shell(code) if language == "sh" else self.python(code))


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """The server's data is in the folder that the examples name, so they join its stack and need not start one."""
    folder = tmp_path_factory.mktemp("docs")
    with serving(folder / "agent-memory") as server:
        yield Reader(folder, server.url)


def test_the_quick_start_and_the_branch_made_from_it(reader):
    reader.follow("README.md")
    reader.follow("docs/branches.md")


async def test_the_guide_from_the_command_line_to_mcp(reader):
    reader.follow("docs/guide.md")
    configuration, call = examples("docs/guide.md", "json")
    environment = reader.environment(data_dir=reader.folder / "agent-memory")
    command = StdioServerParameters(**json.loads(configuration.code)["mcpServers"]["memory"], env=environment)
    async with Client(stdio_client(command)) as client:
        [answer] = (await client.call_tool(**json.loads(call.code))).content
        tools = {tool.name for tool in (await client.list_tools()).tools}
    check(call.prints, answer.text)
    assert tools == set(re.findall(r"^\| `(memory_\w+)`", read("docs/mcp.md"), re.MULTILINE))


@pytest.mark.parametrize("page", ["api", "recall", "python", "users", "entities", "ingest", "changes"])
def test_a_page_that_needs_only_a_server(reader, page):
    reader.follow(f"docs/{page}.md")


def test_the_page_on_files(reader):
    for name, language in {"facts.csv": "csv", "MEMORY.md": "markdown"}.items():
        [file] = examples("docs/files.md", language)
        (reader.folder / name).write_text(file.code)
    reader.follow("docs/files.md")


def test_the_integrations(reader):
    """In one process, as LangChain is slow to import."""
    found = examples("docs/integrations.md", "python")
    assert len(found) == 3
    check("".join(one.prints for one in found), reader.python(EMBEDDER + "".join(one.code for one in found)))


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("docs/examples/*.py")))
def test_an_example_program(reader, name):
    """One that takes a URL is given the server's, which spares starting a stack."""
    said = rf"\(examples/{re.escape(name)}\)[^`]*It prints:\n\n```text\n([^`]*)```"
    [prints] = re.findall(said, "".join(map(read, PAGES)))
    check(prints, reader.run(sys.executable, ROOT / "docs/examples" / name, reader.url))


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("[m12] Helm.   active \n", True),
        ("[m12] Terraform. active\n", False),
        ("[m12] Helm! active\n", False),
        ("[m12] Helm. active\nand more\n", False),
        ("[m1] Terraform. active\n[m2] Helm. active\n", False),
        ("", False),
    ],
)
def test_only_gaps_and_spacing_may_differ(printed, same):
    assert shows("[m…] Helm. active\n", printed) == same


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], path


def test_every_setting_is_documented():
    page = read("docs/operations.md")
    assert [name for name in Settings.__struct_fields__ if f"`{name.upper()}`" not in page] == []
