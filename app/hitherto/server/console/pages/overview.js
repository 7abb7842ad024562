// What is in a space, and what changed lately.

import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { href } from "../core/place.js";
import { me } from "../core/session.js";
import { moment } from "../core/time.js";
import { counted, figure } from "../core/words.js";
import { addButton } from "../parts/changes.js";
import { claim } from "../parts/claim.js";
import { paged } from "../parts/paged.js";
import { empty, loaded } from "../parts/states.js";
import { heading, link, section } from "../parts/text.js";

/** @param {Texts} place */
export function overview({ space, branch, user_id, all_users }) {
  const whose = user_id ? `the memory of ${user_id}, and what all share` : all_users && "every end user’s memory";
  const lead = [branch && `On the branch ${branch}. `, whose ? `Showing ${whose}.` : "What this space remembers."];
  return [heading(space, lead, addButton()), loaded(contents)];
}

async function contents() {
  /** @type {Overview} */
  const seen = await read("GET", "/overview");
  const changes = paged({
    load: async (cursor) => ({ ...(cursor ? await read("GET", "/overview", { cursor }) : seen), total: seen.claims }),
    show: (/** @type {Memory} */ memory) => claim(memory, h("p.soft", `changed ${moment(memory.recorded_at)}`)),
    noun: ["claim"],
    none: empty("No facts yet. An agent stores one with ", h("code", "remember"), "."),
  });
  const subjects = seen.subjects.map((one) => countRow(one, "entity", { name: one.name }));
  const aside = h(
    "div",
    subjects.length > 0 && section("Most known about", h("div.card", subjects)),
    !me.user_id && loaded(endUsers),
  );
  return [figures(seen), h("div.with-aside", section("Changed lately", changes), aside)];
}

/** @param {Overview} seen */
function figures({ holding, claims, disputed, subjects_total, evidence, records }) {
  /**
   * @param {number} count
   * @param {string} label
   * @param {string} [address]
   */
  const tile = (count, label, address) =>
    h(address ? "a.card" : "div.card", { href: address }, h("b", figure(count)), h("span.soft", label));
  return h(
    "div.figures",
    tile(holding, "holding now", href("search", { valid_at: "" })),
    tile(claims, "with history", href("search", { include_history: true, valid_at: "" })),
    tile(disputed, "disputed", href("review")),
    tile(subjects_total, "subjects", href("entities")),
    tile(evidence, "items of evidence"),
    records > 0 && tile(records, "records"),
  );
}

async function endUsers() {
  /** @type {Overview} */
  const { users, users_total } = await read("GET", "/overview", { user_id: "", all_users: true, limit: 1 });
  const rows = users.map((one) => countRow(one, "overview", { user_id: one.name, all_users: "" }));
  const rest = users_total - users.length;
  const others = rest > 0 && h("p.soft", `${counted(rest, "other")}, whom you can choose under “End user”`);
  return rows.length > 0 && section("End users", h("div.card", rows, others));
}

/**
 * @param {Count} count
 * @param {string} page
 * @param {Fields} fields
 */
function countRow({ name, memories }, page, fields) {
  return h("p.count", link(name, page, fields), h("span.soft", figure(memories)));
}
