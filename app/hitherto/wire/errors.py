"""The one family of errors. A code decides the HTTP status and the exception's class."""

from enum import StrEnum
from typing import Any, Self


class Code(StrEnum):
    """Jobs store errors where erasure does not look, so an error names a field and does not repeat its value."""

    status: int

    def __new__(cls, name: str, status: int) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.status = name, status
        return member

    def error(self, message: str, **options: Any) -> "HithertoError":
        return error(self.value, message, **options)

    def at(self, field: str, problem: str) -> "HithertoError":
        """The error for one field of a request, given by its path."""
        return self.error(f"{field}: {problem}", field=field)

    ALIAS_CYCLE = "InvalidResolverAliasCycle", 400
    DEPENDENCY_CYCLE = "MemoryDependencyCycle", 400
    DEPENDENCY_MISSING = "MemoryDependencyMissing", 400
    DEPENDENCY_STALE = "MemoryDependencyStale", 400
    EMBEDDING_MISMATCH = "MemoryEmbeddingMismatch", 400
    ENTITY_REQUIRED = "MemoryEntityRequired", 400
    EVIDENCE_REQUIRED = "MemoryEvidenceRequired", 400
    EXTERNAL_VECTOR_REQUIRED = "MemoryExternalVectorRequired", 400
    IDEMPOTENCY_KEY_REQUIRED = "MemoryIdempotencyKeyRequired", 400
    INVALID_ARCHIVE = "InvalidMemoryArchive", 400
    INVALID_ASSERTION = "InvalidMemoryAssertion", 400
    INVALID_CHARACTER = "InvalidCharacter", 400
    INVALID_CONFIG = "InvalidMemoryConfig", 400
    INVALID_CURATION = "InvalidResolverCurationRequest", 400
    INVALID_CURSOR = "InvalidMemoryCursor", 400
    INVALID_ENUM_TAG = "InvalidEnumTag", 400
    INVALID_ID = "InvalidMemoryId", 400
    INVALID_NUMBER = "InvalidNumber", 400
    INVALID_REQUEST = "InvalidMemoryRequest", 400
    INVALID_SPAN = "InvalidMemorySpan", 400
    INVALID_SUPERSESSION = "MemoryInvalidSupersession", 400
    MANAGED_PROCESSING_DISABLED = "MemoryManagedProcessingDisabled", 400
    MISSING_FIELD = "MissingField", 400
    ONTOLOGY_MISMATCH = "MemoryOntologyMismatch", 400
    REDIRECT_EXISTS = "ResolverRedirectExists", 400
    SECRET_DETECTED = "MemorySecretDetected", 400
    SETUP = "Setup", 400
    SUPPRESSED_TARGET = "SuppressedResolverRedirectTarget", 400
    UNEXPECTED_TOKEN = "UnexpectedToken", 400
    UNKNOWN_FIELD = "UnknownField", 400
    UNAUTHORIZED = "Unauthorized", 401
    FORBIDDEN = "Forbidden", 403
    QUOTA_EXCEEDED = "MemoryQuotaExceeded", 403
    VISIBILITY_CONFLICT = "MemoryVisibilityConflict", 403
    ENTITY_SUPPRESSED = "MemoryEntitySuppressed", 404
    NOT_FOUND = "MemoryNotFound", 404
    REVISION_NOT_FOUND = "MemoryRevisionNotFound", 404
    ROUTE_NOT_FOUND = "MemoryRouteNotFound", 404
    SPACE_NOT_FOUND = "TableNotFound", 404
    METHOD_NOT_ALLOWED = "MethodNotAllowed", 405
    ASSERTION_CONFLICT = "MemoryAssertionConflict", 409
    BRANCH_CLOSED = "MemoryBranchClosed", 409
    CONFIGURATION_CHANGED = "MemoryConfigurationChanged", 409
    CONFIGURATION_TRANSITION = "MemoryConfigurationTransition", 409
    CURSOR_STALE = "MemoryCursorStale", 409
    ENTITY_CONFLICT = "MemoryEntityConflict", 409
    EVIDENCE_CONFLICT = "MemoryEvidenceConflict", 409
    FORGOTTEN = "MemoryForgotten", 409
    IDEMPOTENCY_CONFLICT = "MemoryIdempotencyConflict", 409
    MERGE_CONFLICT = "MemoryMergeConflict", 409
    OPERATION_CONFLICT = "MemoryOperationConflict", 409
    OUTCOME_CONFLICT = "MemoryOutcomeConflict", 409
    PRODUCER_CONFLICT = "MemoryProducerConflict", 409
    RESOURCE_CHANGED = "MemoryResourceChanged", 409
    REVISION_CONFLICT = "MemoryRevisionConflict", 409
    SPACE_EXISTS = "MemorySpaceExists", 409
    TENANT_EXISTS = "TenantExists", 409
    HISTORY_PURGED = "MemoryHistoryPurged", 410
    INPUT_TOO_LARGE = "MemoryInputTooLarge", 413
    WORK_LIMIT = "MemoryWorkLimit", 413
    BRANCH_TOO_DEEP = "MemoryBranchTooDeep", 422
    CAPABILITY_UNAVAILABLE = "MemoryCapabilityUnavailable", 422
    MODEL_REQUIRED = "MemoryModelRequired", 422
    OVERLOADED = "MemoryOverloaded", 429
    INTERNAL = "InternalError", 500
    MODEL_UNAVAILABLE = "MemoryModelUnavailable", 503
    UNAVAILABLE = "Unavailable", 503


_STATUS = {code.value: code.status for code in Code}


class HithertoError(Exception):
    """A refusal or failure. `code` is stable; `message` says what is wrong and what would be right."""

    def __init__(self, code: str, message: str, /, *, retry_after: float | None = None, **details: Any) -> None:
        super().__init__(code, message)
        self.code = str(code)
        self.message = message
        self.retry_after = retry_after
        self.field: str | None = details.pop("field", None)  # the path of the field at fault
        self.details = details

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

    @property
    def status(self) -> int:
        return _STATUS.get(self.code, 400)

    @property
    def retryable(self) -> bool:
        return self.status in (429, 503)

    @property
    def particulars(self) -> dict[str, Any]:
        """All that `error` needs besides the code and the message."""
        return self.details | ({"field": self.field} if self.field else {})

    def to_wire(self) -> dict[str, Any]:
        return {"code": self.code, "error": self.message, "retryable": self.retryable, **self.particulars}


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


def error(code: str, message: str, /, **options: Any) -> HithertoError:
    """The exception for a code that was stored or received, which may be one from a later version."""
    return _CLASSES.get(_STATUS.get(code, 400), InvalidError)(code, message, **options)


def setup_error(message: str) -> HithertoError:
    """Something about the machine, the settings or a local file that a person has to mend."""
    return HithertoError(Code.SETUP, message)
