import { statuses } from "./api.js";

/** A later server may have more codes than these. */
export type Code = keyof typeof statuses | (string & {});

/** A refusal or failure. `code` is stable; `message` says what is wrong and what would be right. */
export class HithertoError extends Error {
  override name = "HithertoError";
  /** The path of the field at fault. */
  readonly field: string | undefined;

  constructor(
    readonly code: Code,
    message: string,
    readonly status: number,
    /** What else the server said, such as a merge's `conflicts` or a failed job's `operation_id`. */
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
    this.field = typeof details.field === "string" ? details.field : undefined;
  }
}

/** The request is malformed, too large, or asks for something that is not offered. */
export class InvalidError extends HithertoError {
  override name = "InvalidError";
}

/** The key is missing, or does not allow this. */
export class AccessError extends HithertoError {
  override name = "AccessError";
}

/** The thing does not exist, or no longer does. */
export class NotFoundError extends HithertoError {
  override name = "NotFoundError";
}

/** The request contradicts what is stored. */
export class ConflictError extends HithertoError {
  override name = "ConflictError";
}

/** The service cannot answer now; the same request may succeed later. */
export class UnavailableError extends HithertoError {
  override name = "UnavailableError";
}

const classes: Record<number, typeof HithertoError> = {
  401: AccessError,
  403: AccessError,
  404: NotFoundError,
  409: ConflictError,
  410: NotFoundError,
  429: UnavailableError,
  500: HithertoError,
  503: UnavailableError,
};

export function errorFor(code: Code, message: string, details: Record<string, unknown> = {}, status?: number) {
  status ??= (statuses as Record<string, number>)[code] ?? 400;
  return new (classes[status] ?? InvalidError)(code, message, status, details);
}

export function errorAt(code: Code, field: string, problem: string) {
  return errorFor(code, `${field}: ${problem}`, { field });
}
