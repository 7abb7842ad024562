"""Telling one file from another of the same name, and knowing it again in another clone."""

import re
import subprocess
from hashlib import sha256
from pathlib import Path


def locate(name: str, source: str | None = None) -> tuple[str, list[str]]:
    """A file's source, which is its path in its repository or else its name, and marks of where it is kept."""
    path = Path(name).resolve()
    if source or name == "-" or not path.is_file():
        return source or "MEMORY.md", ["named" if source else "piped"]
    root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    if not root:
        return path.name, [_mark(str(path.parent))]
    # A shallow clone lacks the first commit, and the first copy of a repository may have no remote.
    first_commits = _git(root, "rev-list", "--max-parents=0", "HEAD")[-4:]
    remotes = map(_address, _git(root, "config", "--get", "remote.origin.url")[:1])
    return path.relative_to(root).as_posix(), [_mark(place) for place in (str(root), *first_commits, *remotes)]


def _address(remote: str) -> str:
    """The same over SSH and HTTPS, and without credentials."""
    return re.sub(r"^\w+://|[^/@]*@|/?\.git/?$|/$", "", remote).replace(":", "/")


def _mark(place: str) -> str:
    return sha256(place.encode(errors="surrogateescape")).hexdigest()[:12]


def _git(root: Path, *arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, check=False)
    except OSError:  # git is not installed
        return []
    return done.stdout.decode(errors="replace").splitlines() if done.returncode == 0 else []
