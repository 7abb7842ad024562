"""The invalid lines of an import."""

from typing import Self

from hitherto.wire.base import Json
from hitherto.wire.errors import Code, HithertoError, error

MAX_LISTED = 1000


class Problems:
    def __init__(self) -> None:
        self.count = 0
        self.listed: list[Json] = []

    @classmethod
    def from_result(cls, result: Json | None) -> Self:
        problems = cls()
        problems.count, problems.listed = (result or {}).get("invalid", 0), (result or {}).get("errors", [])
        return problems

    def add(self, line: int, cause: HithertoError) -> None:
        self.count += 1
        if len(self.listed) < MAX_LISTED:
            message = cause.message
            if cause.code == Code.UNKNOWN_FIELD:  # this list is kept, and a made-up name may be content
                message = "has an unknown field; " + message.rpartition("; ")[2]
            self.listed.append({"line": line, "code": cause.code, "error": message})

    def as_result(self) -> Json:
        return {"invalid": self.count, "errors": sorted(self.listed, key=lambda problem: problem["line"])}

    def refusal(self, stored: int = 0) -> HithertoError:
        first = self.as_result()["errors"][0]
        others = f", and {self.count - 1} more lines are invalid" if self.count > 1 else ""
        outcome = f"The {stored} lines before were stored" if stored else "Nothing was stored"
        message = f"line {first['line']}: {first['error']}{others}. {outcome}; skip_invalid stores the valid lines."
        return error(first["code"], message, stored=stored, **self.as_result())
