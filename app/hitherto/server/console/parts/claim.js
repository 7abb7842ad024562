// A claim, as every page shows it.

import { dotted, h } from "../core/dom.js";
import { here } from "../core/place.js";
import { me } from "../core/session.js";
import { during } from "../core/time.js";
import { spaced } from "../core/words.js";
import { validTime } from "./clocks.js";
import { entityLink, link, tag } from "./text.js";

/** The subject and the predicate of a claim that was stored with none. */
export const UNNAMED = "note";

/** @param {Memory} memory */
export function everHeld({ assertion: { valid_from, valid_to }, lifecycle, superseded_valid_at, asserted_valid_to }) {
  const wasGivenNoEnd = superseded_valid_at === null && valid_to === asserted_valid_to;
  if (lifecycle === "retracted" || (lifecycle === "superseded" && wasGivenNoEnd)) return false;
  return (valid_from ?? -Infinity) < (valid_to ?? Infinity);
}

/**
 * Whether it holds at the chosen time. Its lifecycle does not say: an active claim may have ended long ago.
 * @param {Memory} memory
 * @returns {[text: string, tone: "plain" | "good" | "doubt" | "bad"]}
 */
export function standing(memory) {
  const { valid_from, valid_to } = memory.assertion;
  if (memory.lifecycle === "retracted") return ["retracted", "bad"];
  if (!everHeld(memory)) return ["never held", "plain"];
  if (valid_from !== null && valid_from > validTime()) return ["not yet", "plain"];
  if (valid_to !== null && valid_to <= validTime()) return [memory.superseded_by ? "replaced" : "ended", "plain"];
  if (memory.stale) return ["stale", "doubt"];
  if (memory.lifecycle === "disputed") return ["disputed", "doubt"];
  return [here().valid_at ? "holds then" : "holds now", "good"];
}

/** @param {Memory} memory */
export function claimTags(memory) {
  const [text, tone] = standing(memory);
  return h(
    "span.tags",
    tag(text, tone),
    memory.lifecycle === "disputed" && text !== "disputed" && tag("disputed", "doubt"),
  );
}

/**
 * @param {Memory} memory
 * @param {Child[]} more lines below it
 */
export function claim(memory, ...more) {
  const { id, subject, predicate, value, statement } = memory.assertion;
  const details = dotted(
    subject !== UNNAMED && entityLink(subject),
    predicate !== UNNAMED && spaced(predicate),
    !statement.includes(value) && `value: ${value}`,
    during(memory.assertion),
    memory.user_id && `end user ${memory.user_id}`,
    memory.owner !== me.principal && `by ${memory.owner}`,
  );
  const text = h("div", h("p.statement", link(statement, "explain", { id })), h("p.soft", details), more);
  return h("article.claim", text, claimTags(memory));
}
