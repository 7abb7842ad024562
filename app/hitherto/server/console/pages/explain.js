// One claim: why it is believed, what it has to do with others, and the buttons that change it.

import { read } from "../core/api.js";
import { dotted, h } from "../core/dom.js";
import { during, moment } from "../core/time.js";
import { claimButtons } from "../parts/changes.js";
import { claim, claimTags, UNNAMED } from "../parts/claim.js";
import { paged } from "../parts/paged.js";
import { empty, loaded, warning } from "../parts/states.js";
import { entityLink, facts, heading, link, section, tag } from "../parts/text.js";

const RELATED = {
  "Replaced by": ["superseded_by"],
  "It replaces": ["replaces", "supersedes"],
  "Disputed with": ["conflicts_with"],
  "It depends on": ["depends_on"],
  "It motivates": ["motivates"],
  "Rejected in favour of": ["rejected_in_favor_of"],
};
const MOST_DECISIONS = 16;
const MOST_RIVALS = 32;

/** @param {Texts} place */
export function explain({ id, valid_at }) {
  return [heading("Explain", "Why this is believed, or no longer is."), loaded(() => explanation(id, valid_at))];
}

/**
 * @param {string} id
 * @param {string} valid_at
 */
async function explanation(id, valid_at) {
  /** @type {Explanation} */
  const graph = await read("POST", "/explain", { id, valid_at, max_bytes: 2 ** 22, max_nodes: 1024, max_depth: 1 });
  const memory = /** @type {Memory} */ (graph.nodes[0].record);
  const citations = [memory.assertion, ...memory.assertion.support_sets].flatMap((ground) => ground.evidence);
  const evidence = /** @type {StoredEvidence[]} */ (linked(graph, ["supported_by", "corrected_with"]));
  return [
    summary(memory),
    graph.missing_evidence && warning("Something that this claim referred to has been erased."),
    Object.entries(RELATED).map(([title, relations]) =>
      related(title, /** @type {Memory[]} */ (linked(graph, relations))),
    ),
    section(
      "Evidence",
      h(
        "div.rows",
        evidence.map((one) => quotation(one, citations)),
      ),
      !evidence.length && empty("None that you can read."),
    ),
    section("Decisions", decisions(graph, id)),
    section("Tasks that used it", outcomes(id)),
  ];
}

/**
 * The records that the claim's links of these relations lead to.
 * @param {Explanation} graph
 * @param {string[]} relations
 */
function linked({ nodes }, relations) {
  const targets = nodes[0].links.filter(({ relation }) => relations.includes(relation)).map(({ target }) => target);
  const isTarget = (/** @type {Resource} */ { kind, id }) => targets.some((one) => one?.kind === kind && one.id === id);
  return nodes.filter(({ resource, record }) => record && isTarget(resource)).map(({ record }) => record);
}

/** @param {Memory} memory */
function summary(memory) {
  const { id, subject, predicate, value, statement, scope, visibility } = memory.assertion;
  const details = facts({
    Subject: subject !== UNNAMED && entityLink(subject),
    Predicate: predicate !== UNNAMED && predicate,
    Value: value !== statement && value,
    True: during(memory.assertion),
    Learnt: `${moment(memory.recorded_from)}, from ${memory.owner}`,
    "End user": memory.user_id,
    Scope: scope,
    "Read by": visibility === "team" ? "the whole team" : `${memory.owner}, and admins`,
    Id: h("code", id),
  });
  return h(
    "article.card.summary",
    h("div.claim", h("p.statement", statement), claimTags(memory)),
    details,
    claimButtons(memory),
  );
}

/**
 * @param {string} title
 * @param {Memory[]} memories
 */
function related(title, memories) {
  const isDispute = title === "Disputed with";
  const review =
    isDispute &&
    h("p", link(memories.length < MOST_RIVALS ? "Settle it in Review" : "See them all in Review", "review"));
  return (
    memories.length > 0 &&
    section(
      title,
      h(
        "div.rows",
        memories.map((one) => claim(one)),
      ),
      review,
    )
  );
}

/**
 * @param {StoredEvidence} stored
 * @param {Citation[]} citations
 */
function quotation({ evidence }, citations) {
  const { id, text, source_id, source_url, author, thread_id, ordinal } = evidence;
  const bytes = new TextEncoder().encode(text); // spans count UTF-8 bytes
  const between = (/** @type {number} */ start, end = bytes.length) =>
    new TextDecoder().decode(bytes.slice(start, end));
  const spans = citations.flatMap((cited) => (cited.id === id && cited.span ? [cited.span] : []));
  const marked = spans.map(({ start, end }) =>
    h("blockquote", between(0, start), h("mark", between(start, end)), between(end)),
  );
  const thread = thread_id && ordinal !== null && link("Read the conversation", "conversation", { id: thread_id });
  return h(
    "article",
    marked.length ? marked : h("blockquote", text),
    h("p.soft", dotted(source_id !== id && source_id, author, source_url, thread)),
  );
}

/**
 * @param {Explanation} graph
 * @param {string} id
 */
function decisions({ nodes }, id) {
  const records = nodes.filter(({ resource }) => resource.kind === "decision").map(({ record }) => record);
  const own = /** @type {(Decision | null)[]} */ (records).flatMap((one) => (one?.memory_id === id ? [one] : []));
  const steps = own.map((one) =>
    h("li", h("p", one.reason), h("p.soft", `${moment(one.recorded_at)} · revision ${one.revision}`)),
  );
  return [
    h("ol.card.steps", steps),
    own.length === MOST_DECISIONS && h("p.soft", `These are the latest ${MOST_DECISIONS}.`),
  ];
}

/** @param {string} memory_id */
function outcomes(memory_id) {
  return paged({
    load: (cursor) => read("GET", "/outcomes", { memory_id, cursor }),
    show: (/** @type {Outcome} */ { task_id, success, detail }) =>
      h(
        "article.claim",
        h("div", h("p", task_id), h("p.soft", detail)),
        success ? tag("succeeded", "good") : tag("failed", "bad"),
      ),
    noun: ["task"],
    none: empty("No agent has reported using it."),
  });
}
