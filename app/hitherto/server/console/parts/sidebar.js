// Which memory is looked at, the menu, and who is signed in.

import { call, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, here, href, hrefWith, spaceHref } from "../core/place.js";
import { hasKey, me, signOut } from "../core/session.js";
import { figure } from "../core/words.js";
import { ask, button, choice, field } from "./forms.js";

/** The value of an option that leads on. No space or branch has a control character in its name. */
const MORE = "\u0001";

export function brand() {
  return h("a.brand", { href: href("overview") }, "Hitherto");
}

export function account() {
  const who = me.tenant && h("p.soft", `${me.principal} at ${me.tenant}`, h("br"), me.grants.join(", "));
  return h("div.account", who, hasKey() && button("Sign out", signOut));
}

/**
 * @param {[page: string, title: string][]} entries
 * @param {string} current
 */
export function menu(entries, current) {
  const links = entries.map(([page, title]) =>
    h("a", { href: href(page), ariaCurrent: page === current ? "page" : null }, title),
  );
  return h("nav.menu", { ariaLabel: "Pages" }, links);
}

/** @returns {Promise<Page<SpaceSummary>>} */
export function firstSpaces() {
  return request("GET", "/spaces", { limit: 256 });
}

/** @param {Page<SpaceSummary>} spaces */
export async function pickers(spaces) {
  const names = spaces.items.map((one) => one.space);
  const space = picker("Space", names, spaces.total, here().space, (name) =>
    name === MORE ? href("spaces") : spaceHref(name),
  );
  return h(
    "div.pickers",
    space,
    me.user_id ? h("p.soft", `End user ${me.user_id}`) : [await branchPicker(), userPicker()],
  );
}

async function branchPicker() {
  /** @type {Page<Branch>} If this fails, so does the page, which says why. */
  const { items, total } = await call("GET", "/branches", { limit: 256 }, "").catch(() => ({ items: [] }));
  const names = ["", ...items.map((one) => one.id)];
  return picker("Branch", names, (total ?? 0) + 1, here().branch ?? "", (branch) =>
    branch === MORE ? href("branches") : hrefWith({ branch }),
  );
}

/**
 * @param {string} label
 * @param {string[]} names
 * @param {number | null | undefined} total
 * @param {string} value
 * @param {(name: string) => string} addressOf
 */
function picker(label, names, total, value, addressOf) {
  /** @type {[string, string][]} */
  const options = [...new Set([...names, value])].map((name) => [name, name || "(main)"]);
  if (total && total > names.length) options.push([MORE, `All ${figure(total)}…`]);
  return choice(label, label, options, { id: label, value, onchange: chosen((name) => go(addressOf(name))) });
}

/** @param {(value: string, select: HTMLSelectElement) => void} act */
function chosen(act) {
  return (/** @type {{target: HTMLSelectElement}} */ { target }) => act(target.value, target);
}

function userPicker() {
  const { user_id, all_users } = here();
  const value = user_id ? "this" : all_users ? "all" : "none";
  /** @type {[string, string][]} */
  const options = [
    ["none", "None"],
    ["all", "All"],
    ["other", "Choose…"],
  ];
  if (user_id) options.push(["this", user_id]);
  const onchange = chosen((picked, select) => {
    if (picked !== "other") return go(hrefWith({ user_id: "", all_users: picked === "all" }));
    select.value = value;
    askForUser();
  });
  return choice("End user", "user", options, { id: "user", value, onchange });
}

function askForUser() {
  /** @param {Texts} values */
  const submit = async ({ user_id }) => go(hrefWith({ user_id, all_users: "" }));
  const effect = h("p.soft", "You will see their memory, beside what belongs to no end user.");
  ask(
    { title: "Choose an end user", confirm: "Show", submit },
    field("User id", "user_id", { required: true }),
    effect,
  );
}
