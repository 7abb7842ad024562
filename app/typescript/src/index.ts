export type { Action, CallOptions, Fields, Reply } from "./actions.js";
export type * from "./api.js";
export { type Branch, type Client, connect, type Remembered, type Space } from "./client.js";
export {
  AccessError,
  type Code,
  ConflictError,
  HithertoError,
  InvalidError,
  NotFoundError,
  UnavailableError,
} from "./errors.js";
export type { Tool } from "./tools.js";
export type { ConnectOptions } from "./transport.js";
