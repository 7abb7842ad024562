/// <reference lib="esnext.disposable" preserve="true" />
import type {
  Action,
  Arguments,
  CallOptions,
  Fields,
  Item,
  PagedAction,
  Reply,
  SpaceAction,
  Target,
} from "./actions.js";
import { perform } from "./actions.js";
import type * as api from "./api.js";
import { ConflictError, errorAt, NotFoundError } from "./errors.js";
import { toolsFor } from "./tools.js";
import { type ConnectOptions, Transport } from "./transport.js";

/** Sends nothing yet. The URL is by default HITHERTO_URL, or else http://127.0.0.1:8080. */
export function connect(url?: string, options: ConnectOptions = {}): Client {
  return new Client(new Transport(url, options), {});
}

class Handle<Offered extends Action> {
  constructor(
    protected readonly transport: Transport,
    protected readonly target: Target,
  ) {}

  /** Runs any action by name, and waits for its job. A download gives the `Response`, to be read. */
  execute<A extends Offered>(action: A, ...[fields]: Arguments<A>): Promise<Reply<A>> {
    return perform(this.transport, this.target, action, fields) as Promise<Reply<A>>;
  }

  /** Every item of an action that answers in pages. The next page is fetched when it is needed. */
  async *paginate<A extends Offered & PagedAction>(action: A, ...[fields]: Arguments<A>): AsyncGenerator<Item<A>> {
    for (let asked: CallOptions & { cursor?: string } = { ...fields }; ; ) {
      const page = (await perform(this.transport, this.target, action, asked)) as unknown as Page<Item<A>>;
      yield* page.items;
      if (!page.next_cursor || page.caught_up) return;
      asked = { ...asked, cursor: page.next_cursor };
    }
  }
}

/** The feed of changes always has a cursor, and says when it has `caught_up`. */
type Page<T> = { items: T[]; next_cursor: string | null; caught_up?: boolean };

export class Client extends Handle<Exclude<Action, SpaceAction>> {
  /** The space of this name, created with `config` if it is missing. With no config, it also searches by meaning. */
  async space(name: string, { signal, ...config }: api.Config & Pick<CallOptions, "signal"> = {}) {
    const space = new Space(this.transport, { space: name });
    if (await space.execute("inspect", { signal }).catch(ignoring(NotFoundError))) return space;
    const chosen = Object.keys(config).length ? config : { features: { semantic_recall: true } };
    await this.execute("create", { space: name, config: chosen, signal }).catch(ignoring(ConflictError)); // lost a race
    return space;
  }

  /** Erases a person from every space, and waits for the highest level. */
  erase(selectors: Fields<"erase">) {
    return this.execute("erase", selectors);
  }

  /** A key that reaches no further than this one. */
  createKey(fields?: Fields<"create_own_key">) {
    return this.execute("create_own_key", fields);
  }

  listKeys(fields?: Fields<"own_keys">) {
    return this.paginate("own_keys", { limit: 256, ...fields });
  }

  revokeKey(id: string, fields?: Fields<"revoke_own_key", "id">) {
    return this.execute("revoke_own_key", { ...fields, id });
  }

  /** Each day from `from` to `to`, by default the last 30. */
  async usage(fields?: Fields<"own_usage">) {
    return (await this.execute("own_usage", fields)).items;
  }

  createWebhook(url: string, fields?: Fields<"create_webhook", "url">) {
    return this.execute("create_webhook", { ...fields, url });
  }

  async webhooks(fields?: Fields<"webhooks">) {
    return (await this.execute("webhooks", fields)).items;
  }

  deleteWebhook(id: string, fields?: Fields<"delete_webhook", "id">) {
    return this.execute("delete_webhook", { ...fields, id });
  }

  /** Those of one webhook, newest first. */
  deliveries(id: string, fields?: Fields<"deliveries", "id">) {
    return this.paginate("deliveries", { limit: 256, ...fields, id });
  }
}

export interface Remembered {
  id: string;
  /** The standing claims that it may outdate, if `similar` asked for them. */
  similar: { id: string; statement: string; recorded_at: number }[];
  warnings: string[];
}

type Correcting = Fields<"correct", "id" | "lifecycle" | "reason" | "expected_revision">;
type Curating = Fields<"correct_entity", "action" | "from" | "to">;

/** One memory, or a branch of it. */
export class Space extends Handle<SpaceAction> {
  /** Stores a text as evidence and as a claim. */
  async remember(text: string, fields?: Fields<"remember", "text">): Promise<Remembered> {
    const { result, warnings } = await this.execute("remember", { ...fields, text });
    return { id: result?.memory_id as string, similar: (result?.similar ?? []) as Remembered["similar"], warnings };
  }

  /** Says that the claim `id` ends the others, where it starts. */
  replace(id: string, replaces: string[], fields?: Fields<"replace", "id" | "replaces">) {
    return this.execute("replace", { ...fields, id, replaces });
  }

  observe(
    evidence: api.Evidence[],
    assertions: api.Claim[] = [],
    fields?: Fields<"observe", "evidence" | "assertions">,
  ) {
    return this.execute("observe", { ...fields, evidence, assertions });
  }

  /** What is true now, or was at `valid_at`. Its `context` is ready for a prompt. */
  recall(query = "", fields?: Fields<"recall", "query">) {
    return this.execute("recall", { ...fields, query });
  }

  brief(fields?: Fields<"brief">) {
    return this.execute("brief", fields);
  }

  /** Every claim that matches, in order of id. */
  memories(filters?: Fields<"list">) {
    return this.paginate("list", { limit: 256, ...filters });
  }

  /**
   * What has changed `since` a time or after a `cursor`, with the statements of the claims. If nothing has, it waits
   * for up to `wait` seconds. With neither, it gives all that the feed keeps, or if it waits, what comes next.
   */
  async changes({ limit = 10_000, wait = 0, ...fields }: Fields<"changes"> & { wait?: number } = {}) {
    const start = fields.since == null && !wait ? "beginning" : null;
    const items: api.Change[] = [];
    for (let asked: Fields<"changes"> = { start, expand: true, ...fields }; ; ) {
      const next = { ...asked, limit: Math.min(limit - items.length, 256), wait: items.length ? 0 : wait };
      const page = await this.execute("changes", next);
      items.push(...page.items);
      if (page.caught_up || items.length >= limit) return { ...page, items };
      asked = { ...asked, cursor: page.next_cursor };
    }
  }

  get(id: string, fields?: Fields<"get", "id">) {
    return this.execute("get", { ...fields, id });
  }

  explain(id: string, fields?: Fields<"explain", "id">) {
    return this.execute("explain", { ...fields, id });
  }

  /** Without `expected_revision`, it applies to the claim as it is now. */
  async correct(
    id: string,
    lifecycle: api.Correction["lifecycle"],
    reason: string,
    fields: Correcting & { expected_revision?: number } = {},
  ) {
    const { user_id, signal } = fields;
    const expected_revision = fields.expected_revision ?? (await this.get(id, { user_id, signal })).revision;
    return this.execute("correct", { ...fields, id, lifecycle, reason, expected_revision });
  }

  /** Says that the disputed claim `id` is right. Its rivals give up the time that they share with it. */
  settle(id: string, reason: string, fields?: Fields<"settle", "id" | "reason">) {
    return this.execute("settle", { ...fields, id, reason });
  }

  outcome(task_id: string, fields: Fields<"outcome", "id" | "task_id"> & { id?: string }) {
    const id = fields.id ?? fields.idempotency_key ?? crypto.randomUUID();
    return this.execute("outcome", { ...fields, id, task_id });
  }

  forget(assertion_ids: string[], fields?: Fields<"forget", "assertion_ids">) {
    return this.execute("forget", { ...fields, assertion_ids });
  }

  /** The entity that a name means. */
  entity(name: string, fields?: Fields<"entity", "id">) {
    return this.execute("entity", { ...fields, id: name });
  }

  /** The entities with a name that starts like this, or is spelt much like it. */
  names(query: string, fields?: Fields<"names", "query">) {
    return this.execute("names", { ...fields, query });
  }

  /** Those that were declared, and every subject. */
  entities(fields?: Fields<"entities">) {
    return this.paginate("entities", { limit: 256, ...fields });
  }

  /** Says that the other names mean `subject`. */
  alias(subject: string, aliases: string[], fields?: Fields<"alias", "subject" | "aliases">) {
    return this.execute("alias", { ...fields, subject, aliases });
  }

  mergeEntity(name: string, into: string, fields?: Curating) {
    return this.execute("correct_entity", { ...fields, action: "merge", from: name, to: into });
  }

  /** Parts a name from the entity that it was merged into, or is an alias of. */
  unmerge(name: string, fields?: Curating) {
    return this.execute("correct_entity", { ...fields, action: "unmerge", from: name });
  }

  /** Says that two names are never to be merged. */
  distinct(name: string, other: string, fields?: Curating) {
    return this.execute("correct_entity", { ...fields, action: "distinct", from: name, to: other });
  }

  /** The entities that may be the same as this one, likeliest first. */
  candidates(name: string, fields?: Fields<"entity_candidates", "id">) {
    return this.execute("entity_candidates", { ...fields, id: name });
  }

  configure(config: api.Configure["config"], fields?: Fields<"configure", "config">) {
    return this.execute("configure", { ...fields, config });
  }

  /** The present revision, for `as_of` or for a fork. */
  async revision(fields?: Fields<"inspect">) {
    return (await this.execute("inspect", fields)).state.revision;
  }

  /** A branch that exists already. */
  on(branch: string) {
    if (!branch) throw errorAt("MissingField", "branch", "is required"); // or the writes would go to main
    return new Space(this.transport, { ...this.target, branch });
  }

  /** The same space or branch, with every read and write made for this end user. */
  user(user_id: string) {
    if (!user_id) throw errorAt("MissingField", "user_id", "is required"); // or everyone would read the writes
    return new Space(this.transport, { ...this.target, user: user_id });
  }

  /** Forks. Under `await using`, the branch is discarded at the end of the block, unless it was merged or kept. */
  async branch(name = `scratch-${crypto.randomUUID()}`, fields?: Fields<"branch", "id">) {
    await this.execute("branch", { ...fields, id: name });
    return new Branch(this.transport, { ...this.target, branch: name }, this, name);
  }

  /** The agent's tools by name, as the Vercel AI SDK takes them. They reach only this space, branch and user. */
  tools(options?: Pick<CallOptions, "signal">) {
    return toolsFor(this.transport, this.target, options?.signal);
  }
}

export class Branch extends Space {
  #kept = false;

  constructor(
    transport: Transport,
    target: Target,
    private readonly parent: Space,
    readonly name: string,
  ) {
    super(transport, target);
  }

  diff(fields?: Fields<"diff", "id">) {
    return this.parent.execute("diff", { ...fields, id: this.name });
  }

  async merge(fields?: Fields<"merge", "id">) {
    const receipt = await this.parent.execute("merge", { ...fields, id: this.name });
    this.keep();
    return receipt;
  }

  async discard(fields?: Fields<"discard", "id">) {
    const receipt = await this.parent.execute("discard", { ...fields, id: this.name });
    this.keep(); // its name is free, and may be another branch's by the end of the block
    return receipt;
  }

  /** Leaves the branch as it is at the end of the block. */
  keep() {
    this.#kept = true;
  }

  async [Symbol.asyncDispose]() {
    // It may have expired, or been closed some other way.
    if (!this.#kept) await this.discard().catch(ignoring(NotFoundError, ConflictError));
  }
}

function ignoring(...kinds: (typeof NotFoundError)[]) {
  return (error: unknown) => {
    if (!kinds.some((kind) => error instanceof kind)) throw error;
  };
}
