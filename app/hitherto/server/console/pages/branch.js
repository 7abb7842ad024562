// What a branch changes, and merging or discarding exactly that.

import { call, isOutOfDate, part } from "../core/api.js";
import { dotted, h } from "../core/dom.js";
import { here, href, leaveFor, refresh } from "../core/place.js";
import { may, me } from "../core/session.js";
import { during } from "../core/time.js";
import { counted } from "../core/words.js";
import { ask, button, checkbox, choice } from "../parts/forms.js";
import { paged } from "../parts/paged.js";
import { empty, loaded, notify, notifyOf, warning } from "../parts/states.js";
import { heading, link, tag } from "../parts/text.js";

/** @type {[string, string][]} */
const STRATEGIES = [
  ["fail_on_conflict", "Stop, and change nothing"],
  ["reconcile", "Keep both, and let their dates decide"],
  ["branch_wins", "The branch wins: retract the parent’s"],
];
/** @type {Texts} */
const CONFLICTS = {
  slot: "Both sides changed something that has one value at a time.",
  record: "Both sides changed this record.",
  id: "Both sides used this id.",
  correction: "Both sides corrected this claim.",
  reverted: "One side builds on what the other has dropped. No merge can settle that.",
};

/** @typedef {{id: string, revision: number, children: string[], changes: number, isWhole: boolean}} Shown */

/** @param {Texts} place */
export function branch({ id }) {
  return [
    heading(id, ["What this branch changes. ", link("Look at its memory.", "overview", { branch: id })]),
    loaded(() => diff(id)),
  ];
}

/** @param {string} id */
async function diff(id) {
  /**
   * @param {Cursor} cursor
   * @returns {Promise<Diff>}
   */
  const readPage = (cursor) => call("GET", `/branches/${part(id)}/diff`, { cursor, all_users: true }, "");
  /** @type {[Diff, Branch]} */
  const [first, { owner }] = await Promise.all([readPage(null), call("GET", "/lineage", {}, id)]);
  const shown = { id, revision: first.revision, children: first.children, changes: 0, isWhole: false };

  /** @param {Cursor} cursor */
  async function load(cursor) {
    const { conflicts, added, changed, removed, next_cursor } = cursor ? await readPage(cursor) : first;
    const changes = [
      ...added.map((one) => changeRow(one, tag("added", "good"))),
      ...changed.map((one) => changeRow(one, tag("changed", "doubt"))),
      ...removed.map((one) => changeRow(one, tag("removed", "bad"))),
    ];
    shown.changes += changes.length;
    shown.isWhole = !next_cursor;
    return { items: [...conflicts.map(conflictRow), ...changes], next_cursor };
  }

  const buttons = [
    button("Merge", () => askToMerge(shown), "primary"),
    button("Discard", () => askToDiscard(shown), "danger"),
  ];
  return [
    strandedWarning(shown),
    paged({ load, show: (row) => row, noun: null, none: empty("It has changed nothing yet.") }),
    may("write") && (owner === me.principal || may("curator")) && h("div.buttons", buttons),
  ];
}

/**
 * @param {Difference} difference
 * @param {Child} label
 */
function changeRow({ id, text, lifecycle, previous_lifecycle }, label) {
  const turn = previous_lifecycle && lifecycle && h("p.soft", `${previous_lifecycle} → ${lifecycle}`);
  return h("article.claim", h("div", h("p.statement", text || id), turn), label);
}

/** @param {Conflict} conflict */
function conflictRow({ kind, on_branch, on_parent }) {
  /** @param {Side} side */
  const said = (side) => [
    h("p.statement", side.text || side.id),
    side.value && h("p.soft", dotted(!side.text.includes(side.value) && `value: ${side.value}`, during(side))),
  ];
  return h(
    "article.conflict",
    h("p", tag("conflict", "bad"), " ", CONFLICTS[kind]),
    h(
      "div.columns",
      h("div", h("p.soft", "On the branch"), said(on_branch)),
      h("div", h("p.soft", "On its parent"), on_parent.length ? on_parent.map(said) : h("p", "It was removed.")),
    ),
  );
}

/** @param {Shown} shown */
function strandedWarning({ children }) {
  const words = `Once this branch closes, its forks stay open but can no longer be merged: ${children.join(", ")}.`;
  return children.length > 0 && warning(words);
}

/** @param {Shown} shown */
function whatIsAtStake(shown) {
  const unseen = !shown.isWhole && checkbox("Also the changes that I have not looked at", "unseen", { required: true });
  return [unseen, strandedWarning(shown)];
}

/**
 * @param {Shown} shown
 * @param {Promise<Receipt>} closing
 * @param {string} done
 */
async function close({ id }, closing, done) {
  try {
    notifyOf(await closing, done);
    leaveFor(href("branches", here().branch === id ? { branch: "" } : {}));
  } catch (failure) {
    if (!isOutOfDate(failure)) throw failure;
    notify(
      h("span", "The branch or its parent has changed since you looked, so nothing was done. This is the new diff."),
    );
    refresh();
  }
}

/** @param {Shown} shown */
function askToMerge(shown) {
  const path = `/branches/${part(shown.id)}/merge`;
  /** @param {Texts} values */
  const submit = ({ strategy }) =>
    close(shown, call("POST", path, { strategy, shown_revision: shown.revision }, ""), "Merged.");
  ask(
    { title: `Merge ${shown.id}`, confirm: "Merge", submit },
    h("p", `This applies the ${counted(shown.changes, "change")} shown to its parent, and closes it.`),
    choice("If there is a conflict", "strategy", STRATEGIES),
    whatIsAtStake(shown),
  );
}

/** @param {Shown} shown */
function askToDiscard(shown) {
  const path = `/branches/${part(shown.id)}`;
  const submit = () => close(shown, call("DELETE", path, { shown_revision: shown.revision }, ""), "Discarded.");
  ask(
    { title: `Discard ${shown.id}`, confirm: "Discard for good", danger: true, submit },
    h("p", `This throws away the ${counted(shown.changes, "change")} shown, and cannot be undone.`),
    whatIsAtStake(shown),
  );
}
