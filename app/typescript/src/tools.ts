import type { Target } from "./actions.js";
import { errorAt, errorFor } from "./errors.js";
import type { Transport } from "./transport.js";

type Json = Record<string, unknown>;

/** A tool as the Vercel AI SDK takes it. Its schema is a Standard Schema, so nothing of that SDK is imported. */
export interface Tool {
  description: string;
  inputSchema: {
    "~standard": {
      version: 1;
      vendor: string;
      validate(value: unknown): { value: Json };
      jsonSchema: { input(): Json; output(): Json };
    };
  };
  execute(input: unknown, options?: { abortSignal?: AbortSignal | undefined }): Promise<string>;
}

interface Listed {
  name: string;
  description: string;
  inputSchema: { properties: Json; required: string[] };
  annotations: { readOnlyHint: boolean };
}

/** The server's MCP tools for agents. A model can reach nothing through them but the target's memory. */
export async function toolsFor(transport: Transport, target: Target, signal?: AbortSignal) {
  const { tools } = await mcp<{ tools: Listed[] }>(transport, "tools/list", {}, signal);
  return Object.fromEntries(tools.map((listed) => [listed.name, bound(transport, target, listed)]));
}

function bound(transport: Transport, target: Target, { name, description, inputSchema, annotations }: Listed): Tool {
  const { space: _space, user_id: _user, ...properties } = inputSchema.properties;
  const required = inputSchema.required.filter((field) => field in properties);
  const schema = () => structuredClone({ ...inputSchema, properties, required });
  const validate = (value: unknown) => ({ value: value as Json }); // the server mends slips, and refuses the rest
  return {
    description,
    inputSchema: {
      "~standard": { version: 1, vendor: "hitherto", validate, jsonSchema: { input: schema, output: schema } },
    },
    async execute(input, options) {
      const unlisted = Object.keys(input ?? {}).find((field) => !Object.hasOwn(properties, field));
      if (unlisted) throw errorAt("UnknownField", unlisted, `the fields are ${Object.keys(properties).join(", ")}`);
      const where = { space: target.space, branch: target.branch, user_id: target.user };
      const key = annotations.readOnlyHint ? {} : { idempotency_key: crypto.randomUUID() };
      const params = { name, arguments: { ...(input as Json), ...where, ...key } };
      const answer = await mcp<Answer>(transport, "tools/call", params, options?.abortSignal);
      const text = answer.content.map((part) => part.text).join("\n");
      if (answer.isError) throw errorFor(text.slice(0, text.indexOf(":")), text);
      return text;
    },
  };
}

interface Answer {
  content: { text: string }[];
  isError?: boolean;
}

/** The server keeps no MCP session, so each message stands alone. */
async function mcp<T>(transport: Transport, method: string, params: Json, signal: AbortSignal | undefined) {
  const { json } = await transport.send<{ result: T; error?: { message: string } }>({
    method: "POST",
    path: "/memory/v1/mcp/agent",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    repeatable: true,
    signal,
  });
  if (json.error) throw errorFor("InvalidMemoryRequest", json.error.message);
  return json.result;
}
