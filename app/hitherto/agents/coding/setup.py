"""Planning and making setup's changes. All files are read and edited before the first is written."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hitherto.agents.coding.edits import Edit
from hitherto.agents.coding.places import choices_file, read_choices
from hitherto.files.atomic import replacing
from hitherto.wire.errors import setup_error


class Change(NamedTuple):
    """None stands for no file."""

    edit: Edit
    before: str | None
    after: str | None


def text_of(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None


class Setup:
    """The choices file also lists the files that were changed, and what `remove` needs to bring each back exactly."""

    def __init__(self) -> None:
        self.choices: dict[str, Any] = {"files": {}, "folders": []} | read_choices()

    def plan(self, edits: list[Edit], *, remove: bool) -> Iterator[Change]:
        for edit in edits:
            try:
                before = text_of(edit.path)
                yield Change(edit, before, self._removed(edit, before) if remove else self._added(edit, before))
            except (ValueError, OSError) as failure:
                raise setup_error(f"cannot edit {edit.path}: {failure}. No file was changed.") from None

    def _added(self, edit: Edit, before: str | None) -> str:
        after = edit.add(before or "")
        if after != before:  # a copy is kept only of a file that would not come back byte for byte, such as `{}`
            exact = before is None or (before and edit.remove(after) == before)
            self.choices["files"].setdefault(str(edit.path), None if exact else before)
        return after

    def _removed(self, edit: Edit, before: str | None) -> str | None:
        original = self.choices["files"].pop(str(edit.path), None)
        if before is None:
            return None
        if original is not None and edit.remove(edit.add(original)) == edit.remove(before):
            return str(original)
        after = edit.remove(before)
        return after if after.strip() or after == before else None

    def apply(self, changes: list[Change], *, remove: bool) -> None:
        try:
            written = [change for change in changes if change.after != change.before]
            for path in [] if remove else [choices_file(), *(change.edit.path for change in written)]:
                self._make_folders(path)
            if not remove:
                self._save()
            for edit, _, after in written:
                _write(edit.path, after, private=edit.path.name == ".claude.json" and not edit.path.exists())
            if remove:
                self._save()
                self._drop_folders()
        except OSError as failure:
            raise setup_error(f"cannot write {failure.filename}: {failure.strerror}") from None

    def _make_folders(self, path: Path) -> None:
        self.choices["folders"] += [str(parent) for parent in path.parents if not parent.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)

    def _drop_folders(self) -> None:
        for folder in sorted(self.choices["folders"], reverse=True):
            with suppress(OSError):  # it holds other files by now
                Path(folder).rmdir()

    def _save(self) -> None:
        wanted = self.choices["files"] or any(self.choices.get(name) for name in ("url", "data_dir"))
        text = json.dumps(self.choices, indent=2) + "\n" if wanted else None
        if text != text_of(choices_file()):
            _write(choices_file(), text, private=True)

    def choose(self, url: str | None, api_key: str | None, data_dir: str | None) -> None:
        self.choices |= {"url": url, "api_key": api_key if url else None, "data_dir": data_dir}


def _write(path: Path, text: str | None, *, private: bool) -> None:
    if text is None and not path.is_symlink():
        return path.unlink(missing_ok=True)
    with replacing(path, private=private) as file:
        file.write((text if text is not None else "{}\n" * (path.suffix == ".json")).encode())
