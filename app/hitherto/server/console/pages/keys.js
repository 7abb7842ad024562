// The tenant's keys. A new one's secret is shown once, and is kept nowhere but in the page.

import { part, request } from "../core/api.js";
import { dotted, fill, h } from "../core/dom.js";
import { hasKey, me, signIn, signOut } from "../core/session.js";
import { day, when } from "../core/time.js";
import { ask, button, checkbox, field, timeField } from "../parts/forms.js";
import { paged } from "../parts/paged.js";
import { empty, notify, warning } from "../parts/states.js";
import { heading, tag } from "../parts/text.js";

/** @type {Grant[]} */
const GRANTS = ["read", "write", "curator", "admin"];

export function keys() {
  const secret = h("div.region");
  const list = h("div.region");
  const reload = () =>
    fill(
      list,
      paged({
        load: (cursor) => request("GET", "/keys", { cursor }),
        show: (key) => keyRow(key, reload),
        noun: ["key"],
        none: empty("There is no key yet, so this machine needs none."),
      }),
    );

  /** @param {string} key */
  function show(key) {
    const code = h("pre", { tabIndex: 0, ariaLabel: "The new key", style: { userSelect: "all" } }, key);
    fill(secret, h("div.card", h("h3", "Copy the new key now. It is not shown again."), code));
    reload();
  }

  reload();
  const create = button("New key", () => askForKey(show), "primary");
  return [heading("Keys", "Those that reach no further than yours, in spaces and in time.", create), secret, list];
}

/**
 * @param {Key} key
 * @param {() => void} reload
 */
function keyRow(key, reload) {
  const { id, principal, grants, spaces, user_id, created_at, expires_at, revoked_at } = key;
  const hasExpired = expires_at !== null && expires_at <= Date.now();
  const ended = revoked_at ? tag(`revoked ${day(revoked_at)}`, "bad") : hasExpired && tag("expired", "doubt");
  const reach = dotted(grants.join(", "), spaces?.join(", ") ?? "every space", user_id && `for the user ${user_id}`);
  const dates = dotted(h("code", id), `made ${day(created_at)}`, expires_at !== null && `until ${when(expires_at)}`);
  return h(
    "article.claim",
    h(
      "div",
      h("p.statement", principal, " ", id === me.key_id && tag("yours", "good")),
      h("p", reach),
      h("p.soft", dates),
    ),
    ended || button("Revoke", () => askToRevoke(key, reload), "danger"),
  );
}

/** @param {(key: string) => void} show */
function askForKey(show) {
  const isFirst = !hasKey();

  /** @param {Texts} values */
  async function submit({ principal, spaces, user_id, expires_at, ...ticked }) {
    const grants = GRANTS.filter((grant) => ticked[grant]);
    if (!grants.length) throw new Error("Tick at least one grant.");
    if (isFirst && (!ticked.admin || spaces || expires_at)) {
      throw new Error("The first key needs admin, every space and no end, or nobody could manage the keys.");
    }
    const names = spaces ? spaces.split(/\s*,\s*/).filter(Boolean) : null;
    const { key } = await request("POST", "/keys", { principal, grants, spaces: names, user_id, expires_at });
    if (isFirst) await signIn(key).catch(() => notify(h("span", "Sign in with the new key.")));
    show(key);
  }

  const boxes = GRANTS.map((grant) =>
    checkbox(grant, grant, { checked: isFirst || ["read", "write"].includes(grant) }),
  );
  ask(
    { title: "New key", confirm: "Create", submit },
    isFirst && warning("Once a key exists, every program needs one, on this machine too."),
    field("Principal", "principal", { value: "default", required: true }),
    h("div.chips", { role: "group", ariaLabel: "Grants" }, boxes),
    field("Spaces", "spaces", { placeholder: me.spaces?.join(", ") ?? "All, or names with commas between" }),
    field("End user", "user_id", { placeholder: "Any" }),
    timeField("Expires", "expires_at"),
  );
}

/**
 * @param {Key} key
 * @param {() => void} reload
 */
function askToRevoke({ id, principal }, reload) {
  const isOwn = id === me.key_id;

  async function submit() {
    await request("DELETE", `/keys/${part(id)}`);
    if (isOwn) return signOut();
    notify(h("span", "Revoked."));
    reload();
  }

  ask(
    { title: `Revoke this key of ${principal}`, confirm: "Revoke", danger: true, submit },
    h("p", "It stops working at once, for good. What it has stored stays."),
    isOwn && warning("You are signed in with this key."),
  );
}
