"""What the environment says. docs/operations.md lists every setting."""

import os
import secrets
import tempfile
from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from hitherto.wire.errors import setup_error

PREFIX = "HITHERTO_"
Positive = Annotated[int, Meta(ge=1)]
Network = IPv4Network | IPv6Network


class Endpoint(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    url: Annotated[str, Meta(pattern="^https?://")]
    api_key: str | None = None
    models: list[str] | None = None  # those that tenants may pick; by default any
    timeout: Annotated[float, Meta(gt=0)] = 120
    headers: dict[str, str] = {}
    body: dict[str, Any] = {}  # fields for every request; null takes one out

    def __post_init__(self) -> None:
        if taken := self.body.keys() & {"model", "messages", "input", "stream"}:
            raise ValueError(f"`body` cannot set {min(taken)}")
        sent = [(self.api_key or "").strip(), *self.headers, *self.headers.values()]
        if not all(text.isascii() and text.isprintable() for text in sent):
            raise ValueError("`api_key` and `headers` must be printable ASCII")


class Settings(msgspec.Struct, kw_only=True, frozen=True):
    database_url: str | None = None
    broker_url: Annotated[str, Meta(pattern=r"^(rediss?|redis\+socket)://")] | None = None
    maintenance_url: str | None = None
    operator_key: Annotated[str, Meta(min_length=8)] | None = None
    previous_operator_key: Annotated[str, Meta(min_length=8)] | None = None
    hash_key: Annotated[str, Meta(min_length=8)] | None = None
    data_dir: str | None = None
    cache_dir: str | None = None
    ledger_file: str | None = None
    endpoints: str = "{}"
    webhook_networks: str = ""
    pool_size: Positive = 10
    max_queued: Positive = 512
    prepared_statements: Literal["auto", "on", "off"] = "auto"
    pool_timeout_ms: Positive = 5000
    statement_timeout_ms: Positive = 30_000
    lease_ms: Annotated[int, Meta(ge=300)] = 10_000
    batch_size: Positive = 500
    scrub_delay_ms: Positive = 3_600_000
    hook_wait_ms: Annotated[int, Meta(ge=1, le=6000)] = 1000
    idle_ms: Positive = 1_800_000
    search_cache_mb: Annotated[int, Meta(ge=0)] = 192
    hnsw: Literal["auto", "on", "off"] = "auto"
    hnsw_items: Positive = 20_000
    shard_items: Positive = 200_000
    shard_spaces: Positive = 500
    shard_moves: Literal["auto", "on", "off"] = "auto"
    wiped_workers: Annotated[str, Meta(pattern=r"^([1-9]\d*(,[1-9]\d*)*)?$")] = ""

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        given = {name: value for name in cls.__struct_fields__ if (value := environment.get(_variable(name)))}
        try:
            settings = msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as invalid:
            problem, _, name = str(invalid).partition(" - at `$.")
            raise setup_error(f"{_variable(name.rstrip('`'))} is not valid: {problem}") from None
        if settings.previous_operator_key and not settings.operator_key:
            raise setup_error(f"{PREFIX}PREVIOUS_OPERATOR_KEY is set without {PREFIX}OPERATOR_KEY; set the new key too")
        settings.load_endpoints()
        settings.load_webhook_networks()
        return settings

    def to_environment(self) -> dict[str, str]:
        values = msgspec.structs.asdict(self)
        return {_variable(name): str(value) for name, value in values.items() if value is not None}

    def load_endpoints(self) -> dict[str, Endpoint]:
        try:
            return msgspec.json.decode(self.endpoints, type=dict[str, Endpoint])
        except msgspec.DecodeError as invalid:
            raise setup_error(f'{PREFIX}ENDPOINTS must read {{"name": {{"url": ...}}}}: {invalid}') from None

    def load_webhook_networks(self) -> list[Network]:
        try:
            return [ip_network(text) for text in self.webhook_networks.replace(",", " ").split()]
        except ValueError as invalid:
            raise setup_error(f"{PREFIX}WEBHOOK_NETWORKS must read like 10.1.0.0/16,fd00::/8: {invalid}") from None

    def require(self, name: str) -> str:
        if not (value := getattr(self, name)):
            raise setup_error(f"{_variable(name)} is not set; this command needs it")
        return str(value)

    @property
    def data_folder(self) -> Path:
        return _folder(self.data_dir, "/var/lib", "XDG_DATA_HOME", ".local/share")

    @property
    def cache_folder(self) -> Path:
        return _folder(self.cache_dir, "/var/cache", "XDG_CACHE_HOME", ".cache")

    def load_hash_key(self) -> str:
        """The configured key, or else the one in the data folder, which is made on first use."""
        if self.hash_key:
            return self.hash_key
        path = self.data_folder / "hash.key"
        try:
            if not path.exists():
                _create_once(path, secrets.token_hex(32))
            return path.read_text().strip()
        except OSError as failure:
            raise setup_error(f"cannot keep a hash key in {path} ({failure.strerror}); set {PREFIX}HASH_KEY") from None


def _variable(name: str) -> str:
    return PREFIX + name.upper()


def _folder(chosen: str | None, system: str, xdg: str, in_home: str) -> Path:
    if chosen:
        return Path(chosen).expanduser().resolve()
    # Under root, the servers run as another user, who cannot enter root's home.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return Path(system, "hitherto")
    return Path(os.environ.get(xdg) or Path.home() / in_home, "hitherto")


def _create_once(path: Path, text: str) -> None:
    """Of several processes that race to create the file, one wins, and none sees it half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return
