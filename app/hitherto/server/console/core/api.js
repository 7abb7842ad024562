// Calls to the API that every other client uses. The key travels in a header, so no other site can make use of it.

import { given, here, queryOf } from "./place.js";

export class ApiError extends Error {
  /**
   * @param {number} status 0 if nothing answered
   * @param {{code?: string, error?: string, field?: string}} body
   */
  constructor(status, { code = "", error = "", field = "" } = {}) {
    super(error);
    this.status = status;
    this.code = code;
    this.field = field;
  }
}

/**
 * Whether a write was refused because what the user had been shown is no longer so.
 * @param {unknown} failure
 */
export function isOutOfDate(failure) {
  return failure instanceof ApiError && ["MemoryRevisionConflict", "MemoryResourceChanged"].includes(failure.code);
}

/** The idempotency keys of writes whose fate is unknown. Sent again under its key, a write happens only once. */
const unanswered = new Map();

/**
 * @param {string} method
 * @param {string} path after /memory/v1
 * @param {Fields} fields
 * @param {string} branch
 */
export async function request(method, path, fields = {}, branch = "") {
  const inQuery = method === "GET" || method === "DELETE";
  const url = `/memory/v1${path}?${queryOf({ ...(inQuery && fields), branch })}`;
  const body = inQuery ? undefined : JSON.stringify(given(fields));
  const said = JSON.stringify([method, url, body]);
  const headers = new Headers({ Prefer: "wait=3" });
  const key = sessionStorage.getItem("key");
  if (key) headers.set("Authorization", `Bearer ${key}`);
  if (method !== "GET") {
    if (!unanswered.has(said)) unanswered.set(said, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    headers.set("Idempotency-Key", unanswered.get(said));
  }
  const response = await fetch(url, { method, headers, body }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response || !answer) throw new ApiError(0);
  if (response.status < 500) unanswered.delete(said);
  if (!response.ok) throw new ApiError(response.status, answer);
  return answer;
}

/**
 * A call to the space that is open, by default on the branch that is selected.
 * @param {string} method
 * @param {string} path after the space's
 * @param {Fields} fields
 */
export function call(method, path, fields = {}, branch = here().branch) {
  return request(method, `/spaces/${part(here().space)}${path}`, fields, branch);
}

/**
 * A call that sees the selected end user's memory, as it was known at the selected time.
 * @param {string} method
 * @param {string} path
 * @param {Fields} fields
 */
export function read(method, path, fields = {}) {
  const { user_id, all_users, known_at } = here();
  return call(method, path, { user_id, all_users: Boolean(all_users), known_at, ...fields });
}

/**
 * An id as one step of a path.
 * @param {string} id
 */
export function part(id) {
  return encodeURIComponent(id);
}

/**
 * @param {string} id
 * @returns {Promise<Memory>}
 */
export function readMemory(id) {
  return read("GET", `/memories/${part(id)}`);
}

/**
 * All the claims that match, ended and retracted ones too.
 * @param {Fields} filters
 * @returns {Promise<{items: Memory[]} & AtRevision>}
 */
export async function readMemories(filters) {
  const asked = { ...filters, include_history: true, limit: 256 };
  let page = await read("GET", "/memories", asked);
  const items = [...page.items];
  while (page.next_cursor) {
    page = await read("GET", "/memories", { ...asked, cursor: page.next_cursor });
    items.push(...page.items);
  }
  return { items, revision: page.revision };
}
