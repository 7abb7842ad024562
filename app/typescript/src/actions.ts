import { type Actions, type Receipt, routes } from "./api.js";
import { errorAt, errorFor } from "./errors.js";
import { type Exchange, sleep, type Transport } from "./transport.js";

export type Action = keyof Actions;
export type Reply<A extends Action> = Actions[A][1];
export type SpaceAction = {
  [A in Action]: (typeof routes)[A]["path"] extends `${string}{space}${string}` ? A : never;
}[Action];
export type PagedAction = {
  [A in Action]: Reply<A> extends { items: unknown[]; next_cursor: string | null } ? A : never;
}[Action];
export type Item<A extends Action> = Reply<A> extends { items: (infer One)[] } ? One : never;

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** Give a write your own, to repeat it safely from another process. By default each call makes one up. */
  idempotency_key?: string | undefined;
}

/** The fields of an action's route, less those that a method takes as arguments. */
export type Fields<A extends Action, Given extends string = never> = Omit<Actions[A][0], Given> & CallOptions;
/** The fields may be left out if none is required. */
export type Arguments<A extends Action> = object extends Fields<A> ? [fields?: Fields<A>] : [fields: Fields<A>];

/** Where an action applies, and the end user that it is for. */
export interface Target {
  space?: string;
  branch?: string;
  user?: string;
}

interface Route {
  method: string;
  path: string;
  /** The media type of the body. Unless that is JSON, the fields go in the query. */
  sends?: string;
  keyed?: boolean;
  readsOnly?: boolean;
  forUser?: boolean;
  download?: boolean;
}

type Json = Record<string, unknown>;

function routeOf(action: string): Route {
  if (!Object.hasOwn(routes, action)) throw errorAt("MemoryRouteNotFound", "action", "there is no such action");
  return routes[action as Action];
}

/** Performs an action, and follows the job that it starts to its end. */
export async function perform(transport: Transport, target: Target, action: Action, fields: CallOptions = {}) {
  const route = routeOf(action);
  const { response, json } = await transport.send<Receipt>(exchangeFor(route, target, fields));
  if (route.download) return response;
  if (route.method === "GET" || action === "dismiss") return json; // these report on a job, and do not stand for it
  const job = response.status === 202 && response.headers.get("Location");
  const receipt = job ? await follow(transport, job, json, fields.signal) : json;
  if (receipt.phase !== "failed" && receipt.phase !== "cancelled") return receipt;
  const details = { ...receipt.result, operation_id: receipt.id };
  throw errorFor(receipt.error_code ?? "MemoryNotFound", receipt.error_message ?? "the job was cancelled", details);
}

async function follow(transport: Transport, path: string, receipt: Receipt, signal: AbortSignal | undefined) {
  let hopefulAt = Date.now();
  for (let pause = 30; ["pending", "running"].includes(receipt.phase); pause = Math.min(pause * 1.5, 500)) {
    // A job waits for its model for as long as it takes, and the caller should not.
    if (receipt.error_code !== "MemoryModelUnavailable") hopefulAt = Date.now();
    else if (Date.now() > hopefulAt + transport.patienceMs) {
      const message = `${receipt.error_message}; the request is stored, and its job keeps trying`;
      throw errorFor(receipt.error_code, message, { operation_id: receipt.id });
    }
    await sleep(pause, signal);
    receipt = (await transport.send<Receipt>({ method: "GET", path, repeatable: true, signal })).json;
  }
  return receipt;
}

function exchangeFor(
  route: Route,
  target: Target,
  given: CallOptions & { upload?: string | Blob; wait?: number },
): Exchange {
  const { signal, idempotency_key, upload, wait, ...rest } = given;
  const fields: Json = route.forUser && target.user ? stamped(rest, target.user) : rest;
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => {
    if (name === "space") return segment(name, target.space);
    const value = fields[name];
    delete fields[name];
    return segment(name, value);
  });
  const inBody = route.sends === "application/json";
  const query = new URLSearchParams(target.branch ? { branch: target.branch } : {});
  for (const [name, value] of inBody ? [] : Object.entries(fields)) {
    if (value != null) query.append(name, queryText(name, value));
  }
  const headers: Record<string, string> = route.sends ? { "Content-Type": route.sends } : {};
  if (wait) headers.Prefer = `wait=${Math.ceil(wait)}`;
  if (route.keyed) headers["Idempotency-Key"] = headerText(idempotency_key || crypto.randomUUID());
  else if (idempotency_key) throw errorAt("UnknownField", "idempotency_key", "this action takes none; leave it out");
  return {
    method: route.method,
    path: query.size ? `${path}?${query}` : path,
    headers,
    body: inBody ? encode(fields) : upload,
    repeatable: !!(route.keyed || route.readsOnly),
    stream: route.download ? "down" : upload === undefined ? undefined : "up",
    signal,
  };
}

function stamped(fields: Json, user: string): Json {
  const reaching = fields.all_users ? "all_users" : (fields.user_id ?? user) !== user && "user_id";
  if (reaching) throw errorAt("Forbidden", reaching, "every call here is for one user; leave it out");
  return { ...fields, user_id: user };
}

function segment(name: string, value: unknown): string {
  if (typeof value !== "string" || !value) throw errorAt("MissingField", name, "is required");
  // However they are escaped, fetch takes these for steps in the path. So deleting the record ".." would hit the space.
  if (value === "." || value === "..") throw errorAt("InvalidMemoryId", name, "fetch cannot send . or .. in a path");
  return encodeURIComponent(value);
}

function queryText(name: string, value: unknown): string {
  const readAsYear = name.endsWith("_at") && typeof value === "number" && Math.abs(value) < 10_000;
  const plain = JSON.parse(encode({ [name]: readAsYear ? new Date(value) : value }))[name];
  return typeof plain === "string" ? plain : JSON.stringify(plain);
}

/** A header is bytes, and the server reads them as UTF-8. */
function headerText(text: string): string {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

/** JSON would turn NaN and an invalid date into null, which means "not given". */
function encode(fields: Json): string {
  return JSON.stringify(fields, function (this: Json, name, value) {
    if (value === null ? this[name] instanceof Date : typeof value === "number" && !Number.isFinite(value)) {
      throw errorAt("InvalidNumber", name, "is not a finite number or a valid date");
    }
    return value;
  });
}
