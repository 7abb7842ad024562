// What needs a person's judgement. Each card acts by itself, so the others keep what has been typed into them.

import { call, part, read, readMemory } from "../core/api.js";
import { h } from "../core/dom.js";
import { here } from "../core/place.js";
import { may, mayChange, mayNow } from "../core/session.js";
import { sentence } from "../core/words.js";
import { correct, laterStart } from "../parts/changes.js";
import { claim } from "../parts/claim.js";
import { decisionReason, disputeCard, readDispute } from "../parts/disputes.js";
import { button, form } from "../parts/forms.js";
import { alikePairs, pairCard } from "../parts/names.js";
import { paged } from "../parts/paged.js";
import { empty, loaded, notifyOf } from "../parts/states.js";
import { entityLink, heading, section } from "../parts/text.js";

const CARDS_A_PAGE = 10;
const VERDICTS = {
  replaces: "The first replaces the second",
  replaced_by: "The second replaces the first",
  restates: "They say the same",
  unrelated: "Both stand",
};

export function review() {
  return [
    heading("Review", "What the rules cannot decide by themselves."),
    section(
      "Disputes",
      h("p.soft", "When you keep one, its rivals give up the time that they share with it."),
      disputes(),
    ),
    section("Likely outdated", cards(loadProposals, proposalCard, "No fact seems to outdate another.")),
    section("Stale or harmful", cards(loadFindings, findingCard, "No fact is stale, or has made tasks fail.")),
    section("Names", may("curator") && cards(loadEntityProposals, entityProposalCard, ""), alikeNames()),
  ];
}

/**
 * A card goes once it is decided, so a count below them would soon be wrong.
 * @template Item
 * @param {(cursor: Cursor) => Promise<Page<Item>>} load
 * @param {(item: Item) => Child} show
 * @param {string} none
 */
function cards(load, show, none) {
  return paged({ load, show, noun: null, none: none && empty(none), look: "cards" });
}

function disputes() {
  const shown = new Set();

  /** @param {Cursor} cursor */
  async function load(cursor) {
    /** @type {Page<Memory>} */
    const page = await read("GET", "/memories", {
      lifecycle: "disputed",
      include_history: true,
      limit: 2 * CARDS_A_PAGE,
      cursor,
    });
    const items = [];
    const ids = new Set(shown);
    for (const memory of page.items) {
      if (ids.has(memory.assertion.id)) continue;
      const dispute = await readDispute(memory);
      for (const one of dispute.items) ids.add(one.assertion.id);
      items.push(disputeCard(memory, dispute));
    }
    for (const id of ids) shown.add(id); // only now, as a page that fails is loaded again
    return { items, next_cursor: page.next_cursor };
  }

  return cards(load, (card) => card, "Nothing is disputed.");
}

/**
 * @param {Cursor} cursor
 * @returns {Promise<Page<Proposal>>}
 */
function loadProposals(cursor) {
  return read("GET", "/supersession-proposals", { status: "open", limit: CARDS_A_PAGE, cursor });
}

/** @param {Proposal} proposal */
function proposalCard({ id, memory_id, other_id, verdict, reason, model }) {
  const region = loaded(async () => {
    const memories = await Promise.all([memory_id, other_id].map(readMemory));

    /** @param {Texts} values */
    async function decide(values) {
      const path = `/supersession-proposals/${part(id)}/verdict`;
      notifyOf(await call("POST", path, { ...values, user_id: memories[0].user_id }), "Decided.");
      region.remove();
    }

    const buttons = Object.entries(VERDICTS).map(([value, text]) =>
      h(value === verdict ? "button.primary" : "button", { name: "verdict", value }, text),
    );
    return h(
      "article.card",
      h(
        "p.soft",
        model === "built-in"
          ? "A hint: the first is newer, and seems to say something else about the same thing."
          : `${model}: ${reason}`,
      ),
      h(
        "div.rows",
        memories.map((memory) => claim(memory)),
      ),
      memories.every(mayChange) && form(decide, decisionReason(false), h("div.buttons", buttons)),
    );
  });
  return region;
}

/** @param {Cursor} cursor */
async function loadFindings(cursor) {
  /** @type {Consolidation} */
  const { findings, next_cursor } = await read("POST", "/consolidation", { cursor, limit: 64 });
  return { items: findings.filter(({ kind }) => kind === "stale" || kind === "harmful"), next_cursor };
}

/** @param {Finding} finding */
function findingCard({ kind, reason, memory_ids: [id] }) {
  const region = loaded(async () => {
    const memory = await readMemory(id);
    const isUnused = kind === "stale" && !memory.stale;

    /** @param {Texts} values */
    async function decide({ lifecycle, reason }) {
      const dates = {
        started_at: lifecycle === "active" ? laterStart(memory) : null,
        ended_at: lifecycle === "superseded" ? "now" : null,
      };
      notifyOf(await correct(memory, { lifecycle, reason, ...dates }), "Decided.");
      region.remove();
    }

    const buttons = [
      isUnused && h("button", { name: "lifecycle", value: "active" }, "Still true"),
      h("button", { name: "lifecycle", value: "superseded" }, "No longer true"),
      h("button.danger", { name: "lifecycle", value: "retracted" }, "Retract"),
    ];
    return h(
      "article.card",
      h("p.soft", isUnused ? "Nothing has used or confirmed it for 90 days." : reason),
      h("div.rows", claim(memory)),
      mayChange(memory) && form(decide, decisionReason(), h("div.buttons", buttons)),
    );
  });
  return region;
}

/** @param {Cursor} cursor */
async function loadEntityProposals(cursor) {
  /** @type {Page<EntityProposal>} */
  const { items, next_cursor } = await read("GET", "/entity-proposals", { cursor });
  return { items: items.filter(({ proposal }) => proposal.state === "open"), next_cursor };
}

/** @param {EntityProposal} proposed */
function entityProposalCard({ proposal: { id, action, key, into } }) {
  /** @param {boolean} accept */
  const decide = (accept) => async () => {
    notifyOf(
      await call("POST", `/entity-proposals/${part(id)}/verdict`, { accept, user_id: here().user_id }),
      "Decided.",
    );
    card.remove();
  };

  const buttons = h("div.buttons", button("Accept", decide(true), "primary"), button("Reject", decide(false)));
  const names = h("h3", entityLink(key), into && [" → ", entityLink(into)]);
  const card = h("article.card", h("p.soft", sentence(`proposed: ${action}`)), names, mayNow("curator") && buttons);
  return card;
}

/** The names are compared a few at a time, as each comparison is a search. */
function alikeNames() {
  const shown = new Set();

  /** @param {Cursor} cursor */
  async function load(cursor) {
    /** @type {Page<StoredEntity>} */
    const { items, next_cursor } = await read("GET", "/entities", { cursor, limit: CARDS_A_PAGE });
    const pairs = [];
    for (const { entity } of items) pairs.push(...(await alikePairs(entity.id)));
    return { items: pairs.filter(isNew), next_cursor };
  }

  /** @param {import("../parts/names.js").Pair} pair */
  function isNew({ seed, candidate }) {
    const names = JSON.stringify([seed.entity.id, candidate.view.entity.id].sort());
    return !shown.has(names) && shown.add(names);
  }

  return cards(load, (pair) => pairCard(pair), "No two names look like one thing.");
}
