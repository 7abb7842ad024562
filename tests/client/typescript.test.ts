// Run by test_typescript.py, in a project that has installed the package, against a real server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import {
  AccessError,
  ConflictError,
  type ConnectOptions,
  connect,
  InvalidError,
  NotFoundError,
  type Space,
  UnavailableError,
} from "hitherto";

const db = connect();
const config = { predicates: [{ name: "deploys_with", cardinality: "one" as const }] };
const slot = { subject: "production", predicate: "deploys_with" };

/** A new space, whose requests go through `between` once it exists. */
async function open(between?: (send: () => Promise<Response>, sent: Request) => Promise<Response>, retrySeconds = 30) {
  let ready = false;
  const through: ConnectOptions["fetch"] = (url, init) => {
    const sent = new Request(url, init);
    return ready && between ? between(() => fetch(sent), sent) : fetch(sent);
  };
  const name = `space-${crypto.randomUUID()}`;
  const space = await connect(undefined, { fetch: through, retrySeconds }).space(name, config);
  ready = true;
  return { space, name, direct: await db.space(name) };
}

async function statements(space: Space) {
  return (await Array.fromAsync(space.memories())).map((memory) => memory.assertion.statement).sort();
}

test("a write whose answer is lost is stored once", async () => {
  let tries = 0;
  const { space, direct } = await open(async (send) => {
    const response = await send();
    if (++tries === 1) throw new TypeError("fetch failed");
    return tries === 2 ? new Response("Bad Gateway", { status: 502 }) : response;
  });
  const { id } = await space.remember("Once.");
  assert.equal(tries, 3);
  const stored = await Array.fromAsync(direct.memories());
  assert.deepEqual(
    stored.map((memory) => memory.assertion.id),
    [id],
  );
});

test("a request with no idempotency key is not repeated when it may have arrived", async () => {
  let tries = 0;
  const { space } = await open(async () => {
    tries++;
    throw new TypeError("fetch failed");
  });
  await assert.rejects(space.execute("retry", { id: "a" }), UnavailableError);
  assert.equal(tries, 1);
});

test("a refusal is retried, unless Retry-After is past the caller's patience", async () => {
  const waits = ["0", "31"];
  const { space } = await open(async () => {
    const refusal = { code: "MemoryOverloaded", error: "slow down", retryable: true };
    return Response.json(refusal, { status: 429, headers: { "Retry-After": waits.shift() ?? assert.fail() } });
  });
  await assert.rejects(space.recall(), { name: "UnavailableError", code: "MemoryOverloaded", status: 429 });
  assert.deepEqual(waits, []);
});

test("a signal ends the retries", async () => {
  const stop = new AbortController();
  const { space } = await open(async () => {
    stop.abort(new RangeError("enough"));
    return new Response("", { status: 503, headers: { "Retry-After": "3000" } });
  }, 3600);
  await assert.rejects(space.recall("", { signal: stop.signal }), RangeError);
  await assert.rejects(db.execute("whoami", { signal: stop.signal }), RangeError);
});

test("a job is followed to its end, and one that fails throws its error", async () => {
  const statuses: number[] = [];
  const { space, direct } = await open(async (send, sent) => {
    sent.headers.set("Prefer", "respond-async");
    const response = await send();
    statuses.push(response.status);
    return response;
  });
  const upload = JSON.stringify({ evidence: [{ id: "e", text: "Imported." }] });
  assert.equal((await space.execute("import", { upload })).phase, "succeeded");
  assert.equal(statuses[0], 202);
  assert.equal((await direct.execute("evidence", { id: "e" })).evidence.text, "Imported.");

  await using trial = await space.branch();
  await direct.on(trial.name).execute("put_record", { id: "r", text: "Theirs." });
  await direct.execute("put_record", { id: "r", text: "Ours." });
  const error = await trial.merge().catch((error) => error);
  assert.ok(error instanceof ConflictError);
  assert.equal(error.code, "MemoryMergeConflict");
  assert.ok(error.details.conflicts && error.details.operation_id);
});

test("a job whose model stays down is left to go on", async () => {
  const waiting = { id: "job", phase: "pending", error_code: "MemoryModelUnavailable", error_message: "no answer" };
  const { space } = await open(async () => Response.json(waiting, { status: 202, headers: { Location: "/job" } }), 0);
  await assert.rejects(space.remember("Later."), { name: "UnavailableError", details: { operation_id: "job" } });
});

test("pages are fetched as they are needed, and the feed ends where it has caught up", async () => {
  let requests = 0;
  const { space, direct } = await open((send) => (requests++ < 20 ? send() : assert.fail()));
  for (const text of "abcde") await direct.remember(text, { metadata: { odd: "ace".includes(text) } });
  for await (const _ of space.memories({ limit: 2 })) break;
  assert.equal(requests, 1);
  assert.equal((await Array.fromAsync(space.memories({ limit: 2 }))).length, 5);
  assert.equal(requests, 4);
  assert.equal((await Array.fromAsync(space.memories({ limit: 2, where: { odd: true } }))).length, 3);
  const changes = await Array.fromAsync(space.paginate("changes", { start: "beginning", limit: 4 }));
  assert.equal(changes.filter((change) => change.kind === "evidence_observed").length, 5);
});

test("keys, usage and the feed", async () => {
  const { space } = await open();
  await space.remember("Tea.");
  const { items, next_cursor } = await space.changes({ since: new Date("2020-01-01") });
  assert.equal(items.at(-1)?.statement, "Tea.");
  const following = space.changes({ cursor: next_cursor, wait: 60 });
  const { id } = await db.createKey({ grants: ["read"] });
  assert.equal((await Array.fromAsync(db.listKeys())).at(-1)?.id, (await db.revokeKey(id)).id);
  assert.ok((await db.usage()).some((day) => day.requests.remember));
  assert.deepEqual(await db.webhooks(), []);
  await space.remember("Coffee.");
  assert.equal((await following).items.at(-1)?.statement, "Coffee.");
});

test("errors have a class, a code and a field", async () => {
  const { space, name } = await open();
  await assert.rejects(connect(undefined, { apiKey: "wrong" }).space(name), AccessError);
  await assert.rejects(space.get("nothing"), NotFoundError);
  await assert.rejects(db.execute("create", { space: name }), ConflictError);
  await assert.rejects(space.recall("", { limit: 0 }), { name: "InvalidError", field: "limit" });
  // @ts-expect-error: a misspelt field
  await assert.rejects(space.recall("", { subjekt: "x" }), { code: "UnknownField", field: "subjekt" });
  // @ts-expect-error: a missing field
  await assert.rejects(space.execute("get_record"), { code: "MissingField", field: "id" });
  await assert.rejects(space.remember("x", { valid_from: new Date("soon") }), { field: "valid_from" });
  await assert.rejects(space.recall("", { as_of: Number.NaN }), { field: "as_of" });
  assert.throws(() => connect("./folder"), { code: "Setup" });
});

test("ids, keys and times arrive as they were given", async () => {
  const { space } = await open();
  const id = "a/b?c#d %2F é";
  await space.execute("put_record", { id, text: "Kept.", idempotency_key: "ключ" });
  await assert.rejects(space.execute("delete_record", { id: ".." }), InvalidError);
  assert.equal((await space.execute("get_record", { id })).text, "Kept.");
  await space.remember("Then.", { valid_from: 2000, valid_to: 2100 });
  for (const valid_at of [2050, new Date(2050)]) {
    assert.equal((await Array.fromAsync(space.memories({ valid_at })))[0]?.assertion.valid_to, 2100);
  }
});

test("the verbs for claims", async () => {
  const { space } = await open();
  const helm = await space.remember("Helm.", { ...slot, value: "Helm" });
  const argo = await space.remember("Argo.", { ...slot, value: "Argo", similar: 1 });
  assert.equal(argo.similar[0]?.id, helm.id);
  await space.settle(argo.id, "checked");
  assert.equal((await space.get(helm.id)).lifecycle, "retracted");
  const claim = { id: "c", subject: "ci", predicate: "is", value: "red", statement: "Red.", evidence: [{ id: "e" }] };
  await space.observe([{ id: "e", text: "Red." }], [claim]);
  const green = await space.remember("Green.");
  await space.replace(green.id, ["c"]);
  assert.equal((await space.explain("c")).nodes[0]?.resource.id, "c");
  await space.outcome("task", { success: true, used_memory_ids: [green.id] });
  assert.match((await space.brief()).context, /Green/);
  const before = await space.revision();
  await space.correct(argo.id, "retracted", "wrong");
  await space.configure({ max_output_items: 7 });
  assert.ok((await space.revision()) > before + 1);
  assert.deepEqual(await statements(space), ["Green."]);
  await space.forget([green.id]);
  await assert.rejects(space.get(green.id), NotFoundError);
  assert.equal((await db.erase({ subjects: ["ci"], dry_run: true })).counts.claims, 1);
});

test("the verbs for entities", async () => {
  const { space } = await open();
  for (const subject of ["Ann Lee", "A. Lee"]) await space.remember(`${subject} is here.`, { subject });
  assert.equal((await Array.fromAsync(space.entities({ limit: 1 }))).length, 2);
  assert.equal((await space.names("Ann")).items.length, 1);
  assert.equal((await space.candidates("Ann Lee")).items.length, 1);
  await space.alias("Ann Lee", ["Annie"]);
  await space.mergeEntity("A. Lee", "Ann Lee");
  assert.equal((await space.recall("", { subject: "Annie" })).items.length, 2);
  await space.unmerge("A. Lee");
  assert.notDeepEqual(await space.entity("A. Lee"), await space.entity("Ann Lee"));
  await space.distinct("A. Lee", "Ann Lee");
  await assert.rejects(space.mergeEntity("A. Lee", "Ann Lee"), ConflictError);
});

test("a branch is discarded unless it is merged or kept", async () => {
  const { space } = await open();
  for (const name of ["dropped", "merged", "kept"]) {
    await using branch = await space.branch(name);
    await branch.remember(name);
    assert.ok((await branch.diff()).added.length);
    if (name === "merged") await branch.merge();
    if (name === "kept") branch.keep();
  }
  assert.deepEqual(await statements(space), ["merged"]);
  assert.deepEqual(await statements(space.on("kept")), ["kept", "merged"]);
  await assert.rejects(statements(space.on("dropped")), NotFoundError);
});

test("a handle for one user reaches no other", async () => {
  const { space } = await open();
  await space.user("ann").remember("Ann's.");
  assert.deepEqual(await statements(space.user("ann")), ["Ann's."]);
  assert.deepEqual([await statements(space), await statements(space.user("bob"))], [[], []]);
  await assert.rejects(space.user("bob").recall("", { user_id: "ann" }), AccessError);
  await assert.rejects(space.user("bob").recall("", { all_users: true }), AccessError);
  assert.throws(() => space.user(""), InvalidError);
});

test("a model uses the tools through the AI SDK, and cannot leave its user's memory", async () => {
  const { space } = await open();
  await space.user("bob").remember("Bob drinks tea.");
  const calls = [
    ["memory_remember", { text: "Ann drinks coffee.", valid_from: "" }],
    ["memory_recall", { query: "drinks" }],
    ["memory_recall", { query: "drinks", user_id: "bob" }],
    ["memory_get", { id: "nothing" }],
  ] as const;
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  const model = new MockLanguageModelV4({
    doGenerate: calls.map(([toolName, input], step) => ({
      content: [{ type: "tool-call", toolCallId: `${step}`, toolName, input: JSON.stringify(input) }],
      finishReason: { unified: "tool-calls", raw: undefined },
      usage,
      warnings: [],
    })),
  });
  const tools = await space.user("ann").tools();
  const { steps } = await generateText({ model, tools, prompt: "Go.", stopWhen: stepCountIs(calls.length) });
  const [remembered, recalled, refused, missing] = steps.map((step) => step.content.at(-1));
  assert.match(remembered?.type === "tool-result" ? String(remembered.output) : "", /^Remembered as/);
  assert.match(recalled?.type === "tool-result" ? String(recalled.output) : "", /^\[m\w+\] Ann drinks coffee\.[^\n]*$/);
  assert.ok(refused?.type === "tool-error" && refused.error instanceof InvalidError);
  assert.ok(missing?.type === "tool-error" && missing.error instanceof NotFoundError);
  const offered = model.doGenerateCalls[0]?.tools ?? [];
  assert.deepEqual(
    offered.map((tool) => tool.name),
    process.env.AGENT_TOOLS?.split(" "),
  );
  assert.doesNotMatch(JSON.stringify(offered), /"(space|user_id)"/);
});

test("each tool writes to the branch that it was taken from, once", async () => {
  let tries = 0;
  const { space, direct } = await open(async (send) => {
    const response = await send();
    return ++tries === 3 ? new Response("", { status: 504 }) : response; // the fork, the list, then the call
  });
  await using trial = await space.branch();
  await (await trial.tools()).memory_remember?.execute({ text: "Tried." });
  assert.equal(tries, 4);
  assert.deepEqual([await statements(direct), await statements(direct.on(trial.name))], [[], ["Tried."]]);
});
