// Finding a name while it is typed, and deciding whether two names are one thing.

import { call, part, read } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { here } from "../core/place.js";
import { mayNow } from "../core/session.js";
import { plainly } from "../core/words.js";
import { button } from "./forms.js";
import { notifyOf } from "./states.js";
import { entityLink, link } from "./text.js";

const TYPING_PAUSE = 150;
const LONGEST_NAME = 64;
const SHOWN_FACTS = 3;

/**
 * Links to the entities that a field's text may mean. The down arrow leads from the field to them.
 * @param {HTMLElement} field
 * @param {Child} none what is shown if no name fits
 */
export function suggestions(field, none = null) {
  const input = /** @type {HTMLInputElement} */ (field.querySelector("input"));
  const list = h("nav.chips", { ariaLabel: "Suggestions", ariaLive: "polite" });
  let timer = 0;

  /** @param {string} query */
  async function find(query) {
    /** @type {FoundNames} */
    const { items, complete } = await read("GET", "/names", { query });
    const links = items.map(({ id, name }) => link(id === name ? id : `${id} (${name})`, "entity", { name: id }));
    return [links.length ? links : none, none && !complete && h("p.soft", "This space is large: type whole words.")];
  }

  async function suggest() {
    const query = input.value.trim();
    const isName = query && query.length <= LONGEST_NAME;
    if (isName && none && !list.querySelector("a")) fill(list, h("p.soft", "Looking…"));
    const found = isName && (await find(query).catch((cause) => none && h("p.problem", plainly(cause))));
    if (query === input.value.trim()) fill(list, found);
  }

  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, TYPING_PAUSE);
  };
  input.onkeydown = (event) => {
    if (event.key === "ArrowDown") list.querySelector("a")?.focus();
  };
  suggest();
  return list;
}

/** @typedef {{seed: EntityView, candidate: Candidate}} Pair */

/**
 * @param {string} name
 * @returns {Promise<Pair[]>} the entities whose names are like this one's
 */
export async function alikePairs(name) {
  /** @type {Candidates} */
  const { items, seed_view } = await read("POST", `/entities/${part(name)}/candidates`).catch((failure) => {
    if (failure.code === "MemoryEntitySuppressed") return { items: [] };
    throw failure;
  });
  return items.filter((one) => one.name_similarity > 0).map((candidate) => ({ seed: seed_view, candidate }));
}

/** @param {Entity[]} entities */
export function mayRegroup(...entities) {
  return mayNow("curator") || (mayNow("write") && entities.every((one) => one.visibility === "private"));
}

/**
 * @param {Pair} pair
 * @param {() => void} [decided] called afterwards
 */
export function pairCard({ seed, candidate }, decided) {
  const [one, other] = [seed.entity.id, candidate.view.entity.id];

  /** @param {Fields} change */
  const decide = (change) => async () => {
    notifyOf(await call("POST", "/entity-corrections", { ...change, user_id: here().user_id }), "Decided.");
    card.remove();
    decided?.();
  };

  const buttons = h(
    "div.buttons",
    button(`Same, call it ${one}`, decide({ action: "merge", from: other, to: one })),
    button(`Same, call it ${other}`, decide({ action: "merge", from: one, to: other })),
    button("Different", decide({ action: "distinct", from: one, to: other })),
  );
  const card = h(
    "article.card",
    h("p.soft", `These may be one thing. They are alike by ${candidate.reasons.join(" and ")}.`),
    h("div.columns", side(seed), side(candidate.view)),
    mayRegroup(seed.entity, candidate.view.entity) && buttons,
  );
  return card;
}

/** @param {EntityView} view its description is the name, and then a line for each fact */
function side({ entity, description }) {
  const lines = description.split("\n").slice(1, 1 + SHOWN_FACTS);
  return h(
    "div",
    h("h3", entityLink(entity.id)),
    lines.map((line) => h("p.soft", line)),
  );
}
