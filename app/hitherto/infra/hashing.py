"""Keyed hashes, which stand for content wherever the content itself must not be kept."""

from hashlib import blake2b


class Hasher:
    """Hashes under the deployment's key and one space's salt. Without the key, no guess can be tested."""

    def __init__(self, hash_key: str, salt: bytes = b"") -> None:
        key = blake2b(hash_key.encode()).digest()
        self._short = blake2b(key=key, salt=salt, digest_size=8)
        self._long = blake2b(key=key, salt=salt, digest_size=32)

    def key(self, *parts: str) -> int:
        """A bigint. No part holds NUL, so different parts never join to the same text."""
        hasher = self._short.copy()
        hasher.update("\0".join(parts).encode())
        return int.from_bytes(hasher.digest(), signed=True)

    def digest(self, *parts: bytes) -> bytes:
        hasher = self._long.copy()
        for part in parts:
            hasher.update(len(part).to_bytes(8))
            hasher.update(part)
        return hasher.digest()
