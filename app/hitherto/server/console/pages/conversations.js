// The threads of evidence, such as a chat or a coding agent's session, and what was learnt from each turn.

import { part, read } from "../core/api.js";
import { dotted, h } from "../core/dom.js";
import { moment } from "../core/time.js";
import { claim } from "../parts/claim.js";
import { paged } from "../parts/paged.js";
import { empty } from "../parts/states.js";
import { entityLink, heading, link } from "../parts/text.js";

export function conversations() {
  return [
    heading("Conversations", "What was said, turn by turn."),
    paged({
      load: (cursor) => read("GET", "/episodes", { cursor }),
      show: opening,
      noun: ["conversation"],
      none: empty("None yet. ", h("code", "hitherto ingest"), " stores a transcript or a chat export."),
    }),
  ];
}

/** @param {Episode} episode */
function opening({ thread_id, turns: [{ evidence: stored }] }) {
  const { text, author, event_time } = stored.evidence;
  const thread = { id: thread_id, user_id: stored.user_id, all_users: "" };
  const details = dotted(
    author,
    moment(event_time ?? stored.recorded_at),
    thread_id,
    stored.user_id && `end user ${stored.user_id}`,
  );
  return h("article", h("p.statement.clipped", link(text, "conversation", thread)), h("p.soft", details));
}

/** @param {Texts} place */
export function conversation({ id }) {
  /** @param {Cursor} cursor */
  async function load(cursor) {
    /** @type {Episode} */
    const page = await read("GET", `/episodes/${part(id)}`, { cursor, include_memories: true, all_users: false });
    return { items: page.turns, next_cursor: page.next_cursor };
  }

  return [heading("Conversation", id), paged({ load, show: turn, noun: ["turn"], none: empty("It has no turn.") })];
}

/** @param {Turn} turn */
function turn({ evidence: stored, entities, memories }) {
  const { text, author, event_time } = stored.evidence;
  const repeats = (/** @type {Memory} */ memory) => memory.assertion.statement.endsWith(text);
  const learnt = memories.filter((memory) => !repeats(memory));
  const asStored = memories
    .filter(repeats)
    .map(({ assertion: { id } }) => link("Explain or forget", "explain", { id }));
  return h(
    "article.turn",
    h(
      "p.soft",
      dotted(
        author && h("b", author),
        moment(event_time ?? stored.recorded_at),
        ...entities.map(entityLink),
        ...asStored,
      ),
    ),
    h("p.verbatim", text),
    learnt.length > 0 &&
      h(
        "div.learnt",
        learnt.map((memory) => claim(memory)),
      ),
  );
}
