"""Where the hooks keep things, and where their memory is."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from hitherto.wire.errors import setup_error


def _own_folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home, "hitherto")


def state_folder() -> Path:
    folder = _own_folder("XDG_STATE_HOME", ".local/state")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def log_file() -> Path:
    return state_folder() / "hooks.log"


def choices_file() -> Path:
    """Written by `hitherto setup`."""
    return _own_folder("XDG_CONFIG_HOME", ".config") / "agents.json"


def read_choices() -> dict[str, Any]:
    try:
        return dict(json.loads(choices_file().read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as failure:
        raise setup_error(f"cannot read {choices_file()} ({failure}); mend it or delete it") from None


class Destination(NamedTuple):
    """A server's URL with its key, or else the data folder of an embedded stack."""

    url: str | None
    api_key: str | None
    data: Path

    @property
    def where(self) -> str:
        return self.url or str(self.data)


def destination() -> Destination:
    """The environment comes before what setup saved. A saved key goes to no other server than its own."""
    from hitherto.settings import Settings

    saved = read_choices()
    url = os.environ.get("HITHERTO_URL") or saved.get("url")
    key = os.environ.get("HITHERTO_API_KEY") or (saved.get("api_key") if url == saved.get("url") else None)
    data = Settings(data_dir=os.environ.get("HITHERTO_DATA_DIR") or saved.get("data_dir")).data_folder
    return Destination(url, key if url else None, data)
