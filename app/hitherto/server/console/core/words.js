// Numbers and failures in plain words.

import { ApiError } from "./api.js";

/** @type {Texts} */
const FAILURES = {
  Unauthorized: "The server does not know this key. It may be mistyped, expired or revoked.",
  Forbidden: "This key is not allowed to do that.",
  TableNotFound: "There is no space of this name.",
  MemoryRevisionConflict: "This has changed since it was shown, so nothing was done. Look at it again.",
  MemoryResourceChanged: "This has changed since it was shown, so nothing was done. Look at it again.",
  MemoryCursorStale: "This list has changed since its first page. Load it again.",
  MemoryOverloaded: "The server is busy. Try again in a moment.",
  Unavailable: "The server cannot answer just now. Try again in a moment.",
  InternalError: "Something went wrong on the server. Its log says what.",
};

/** @param {unknown} failure */
export function plainly(failure) {
  if (!(failure instanceof ApiError)) return failure instanceof Error ? failure.message : String(failure);
  if (failure.status === 0) return "The server cannot be reached. Check that it is running, then try again.";
  return FAILURES[failure.code] ?? sentence(withoutField(failure));
}

/**
 * The API begins a message with the path of the field at fault, which says nothing to someone who sees a form.
 * @param {ApiError} failure
 */
function withoutField({ message, field }) {
  const problem = field ? message.replace(`${field}: `, "") : message;
  return /^(is|has|must|cannot|needs|would|goes) /.test(problem) ? `it ${problem}` : problem;
}

/** @param {string} text */
export function sentence(text) {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** @param {number} count */
export function figure(count) {
  return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${figure(count)} ${count === 1 ? one : many}`;
}

/**
 * A predicate or another name from a program, for reading.
 * @param {string} name
 */
export function spaced(name) {
  return name.replaceAll("_", " ").replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (hump) => ` ${hump.toLowerCase()}`);
}
