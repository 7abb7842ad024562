"""The one family of errors. A code decides the HTTP status and the exception's class."""

from typing import Any

_CODES = {
    401: "Unauthorized",
    403: "Forbidden MemoryVisibilityConflict MemoryQuotaExceeded",
    404: "TableNotFound MemoryNotFound MemoryRouteNotFound MemoryRevisionNotFound",
    405: "MethodNotAllowed",
    409: """MemorySpaceExists MemoryIdempotencyConflict MemoryRevisionConflict MemoryEvidenceConflict
        MemoryAssertionConflict MemoryOutcomeConflict MemoryProducerConflict MemoryEntityConflict
        MemoryForgotten MemoryCursorStale MemoryConfigurationTransition MemoryMergeConflict
        MemoryBranchClosed MemoryOperationConflict TenantExists""",
    410: "MemoryHistoryPurged",
    413: "MemoryInputTooLarge MemoryWorkLimit",
    422: "MemoryModelRequired MemoryCapabilityUnavailable MemoryBranchTooDeep",
    429: "MemoryOverloaded",
    500: "InternalError",
    503: "Unavailable MemoryModelUnavailable",
}
_STATUS = {code: status for status, codes in _CODES.items() for code in codes.split()}


class HithertoError(Exception):
    """A refusal or failure. `code` is stable; `message` says what is wrong and what would be right."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        details: dict[str, Any] | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.details = details or {}
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

    @property
    def status(self) -> int:
        return _STATUS.get(self.code, 400)

    @property
    def retryable(self) -> bool:
        return self.status in (429, 503)

    def to_wire(self) -> dict[str, Any]:
        return {"code": self.code, "error": self.message, "retryable": self.retryable, **self.details}


class InvalidError(HithertoError):
    """The request is malformed, too large, or asks for something that is not offered."""


class AccessError(HithertoError):
    """The key is missing, or does not allow this."""


class NotFoundError(HithertoError):
    """The thing does not exist, or no longer does."""


class ConflictError(HithertoError):
    """The request contradicts what is stored."""


class UnavailableError(HithertoError):
    """The service cannot answer now; the same request may succeed later."""


_CLASSES: dict[int, type[HithertoError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    410: NotFoundError,
    429: UnavailableError,
    500: HithertoError,
    503: UnavailableError,
}


def error(
    code: str, message: str, *, details: dict[str, Any] | None = None, retry_after: float | None = None
) -> HithertoError:
    """The exception for a code.

    Jobs store messages where erasure does not look, so a message names a field by its path and does not
    repeat the caller's values.
    """
    kind = _CLASSES.get(_STATUS.get(code, 400), InvalidError)
    return kind(code, message, details=details, retry_after=retry_after)


def setup_error(message: str) -> HithertoError:
    """Something about the machine, the settings or a local file that a person has to mend."""
    return HithertoError("Setup", message)
