"""Which project a folder belongs to, and so which space is its memory."""

import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

_MOST_CLONES = 8  # of clones, on this disk
# Both `https://user@host:port/path` and `user@host:path`, but no Windows drive.
_REMOTE = re.compile(r"\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/+(.*)|(?:[^/:]*@)?([^/:\\]{2,}):/*(.*)")


class Project(NamedTuple):
    name: str  # the same for every clone and worktree
    space: str


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return ""
    return os.fsdecode(done.stdout).strip()


def root_of(folder: Path) -> Path:
    return Path(_git(folder, "rev-parse", "--show-toplevel") or folder)


def _settings(folder: Path) -> dict[str, str]:
    lines = _git(folder, "config", "--local", "--get-regexp", r"^(remote\..*\.url|hitherto\.space)$").splitlines()
    return {name: value for name, _, value in (line.partition(" ") for line in reversed(lines))}


def _origin(folder: Path, settings: dict[str, str], clones: int = 0) -> str:
    """The host and path of its remote; with none, the place of the repository that it was cloned from, or its own."""
    remotes = [url for name, url in sorted(settings.items()) if name.startswith("remote.")]
    url = settings.get("remote.origin.url") or next(iter(remotes), "")
    if not url.startswith("file://") and (found := _REMOTE.fullmatch(url)):
        return "/".join(filter(None, found.groups())).rstrip("/").removesuffix(".git").lower()
    if url and clones < _MOST_CLONES:
        source = (root_of(folder) / url.removeprefix("file://")).resolve()
        return _origin(source, _settings(source), clones + 1)
    shared = (folder / _git(folder, "rev-parse", "--git-common-dir")).resolve()
    return str(shared.parent if shared.name == ".git" else shared)


def project_at(folder: str | Path) -> Project:
    folder = Path(folder).resolve()
    settings = _settings(folder)
    origin = _origin(folder, settings)
    label = re.sub(r"[\W_]+", "-", Path(origin).name.removesuffix(".git"))[:40].strip("-") or "project"
    name = f"{label}-{sha256(os.fsencode(origin)).hexdigest()[:10]}"
    return Project(name, os.environ.get("HITHERTO_SPACE") or settings.get("hitherto.space") or name)
