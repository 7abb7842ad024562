// A dispute: different values for one question at one time.

import { call, isOutOfDate, readMemories } from "../core/api.js";
import { h } from "../core/dom.js";
import { mayChange } from "../core/session.js";
import { counted, plainly, spaced } from "../core/words.js";
import { correct, reasonField } from "./changes.js";
import { claim } from "./claim.js";
import { form } from "./forms.js";
import { loaded, notify, notifyOf } from "./states.js";

/**
 * What parts the slots of one subject and predicate.
 * @param {Memory} memory
 */
function slotOf({ assertion: { scope, environment, task, visibility }, owner, user_id }) {
  return JSON.stringify([scope, environment, task, user_id, visibility === "private" && owner]);
}

/**
 * All the disputed claims in this one's slot.
 * @param {Memory} memory
 */
export async function readDispute(memory) {
  const { subject, predicate } = memory.assertion;
  const { items, revision } = await readMemories({ subject, predicate, lifecycle: "disputed" });
  return { items: items.filter((other) => slotOf(other) === slotOf(memory)), revision };
}

/**
 * After a decision the card reads its slot again, and goes if nothing is left. The rest of the page stays as it is.
 * @param {Memory} memory
 * @param {{items: Memory[]} & AtRevision} [first] the dispute, if it has been read already
 */
export function disputeCard(memory, first) {
  let known = first;
  return loaded(async (reload) => {
    const { items, revision } = known ?? (await readDispute(memory));
    known = undefined;
    if (!items.length) return null;

    /** @param {Texts} values */
    async function decide({ keep, retract, reason }) {
      const { assertion, user_id } = items[Number(keep ?? retract)];
      const receipt = keep
        ? await call("POST", "/settlements", { id: assertion.id, user_id, reason, shown_revision: revision })
        : await correct(items[Number(retract)], { lifecycle: "retracted", reason });
      notifyOf(receipt, keep ? `Settled. ${whatBecameOfRivals(receipt)}` : "Retracted.");
      await reload();
    }

    const rows = items.map((one, index) => claim(one, choices(items, index)));
    const { subject, predicate } = memory.assertion;
    const title = h("h3", `${subject} ${spaced(predicate)}: which is right?`);
    const reason = items.some(mayChange) && decisionReason();
    return h(
      "article.card",
      title,
      form((values) => decide(values).catch(reloadIfChanged(reload)), reason, h("div.rows", rows)),
    );
  });
}

/**
 * @param {Memory[]} memories
 * @param {number} index
 */
function choices(memories, index) {
  const { value } = memories[index].assertion;
  const mayKeep = memories.every((other) => other.assertion.value === value || mayChange(other));
  return h(
    "div.buttons",
    mayKeep && memories.some(mayChange) && h("button", { name: "keep", value: index }, "Keep this one"),
    mayChange(memories[index]) && h("button.danger", { name: "retract", value: index }, "Retract"),
  );
}

/** @param {Receipt} receipt */
function whatBecameOfRivals({ result }) {
  const outcomes = { retracted: "retracted", ended: "ended where it starts", postponed: "made to start where it ends" };
  const happened = Object.entries(outcomes).filter(([name]) => result?.[name]);
  return happened.map(([name, words]) => `${counted(Number(result?.[name]), "rival")} ${words}.`).join(" ");
}

/**
 * Show the dispute as it is now, if a decision was refused because it has changed.
 * @param {() => Promise<void>} reload
 */
function reloadIfChanged(reload) {
  return async (/** @type {unknown} */ failure) => {
    if (!isOutOfDate(failure)) throw failure;
    notify(h("span", plainly(failure)));
    await reload();
  };
}

/** For a form whose buttons are choices. Enter in the field must not make the first of them. */
export function decisionReason(required = true) {
  return [h("button", { disabled: true, hidden: true }), reasonField(required)];
}
