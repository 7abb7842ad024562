// Draws the page that the URL names, at first and whenever the URL changes.

import { ApiError } from "./core/api.js";
import { fill, h, rememberFocus, restoreFocus } from "./core/dom.js";
import { here, hrefWith, refresh } from "./core/place.js";
import { identify, may, me } from "./core/session.js";
import { signInPage, welcome } from "./pages/start.js";
import { PAGES } from "./pages.js";
import { clockNotice } from "./parts/clocks.js";
import { account, brand, firstSpaces, menu, pickers } from "./parts/sidebar.js";
import { empty, failure, loading, notify } from "./parts/states.js";
import { heading, link } from "./parts/text.js";

const header = /** @type {HTMLElement} */ (document.querySelector("header"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let latestTurn = 0;

/** @typedef {{title: string, controls?: Child, body: () => Child}} Screen */

/** @param {import("./pages.js").PageEntry} entry */
function mayOpen({ grant, allUsers, allSpaces }) {
  return may(grant) && !(allUsers && me.user_id) && !(allSpaces && me.spaces);
}

/**
 * @param {string} title
 * @param {string} why
 */
function closed(title, why) {
  return [heading(title, null), empty(why, " ", may("read") && link("Go to the overview.", "overview"))];
}

/** @returns {Promise<Screen>} */
async function screen() {
  await identify();
  if (!may("read")) return { title: "No access", body: () => closed("No access", "This key cannot read any memory.") };
  const spaces = await firstSpaces();
  const hasSpace = spaces.items.length > 0;
  if (hasSpace && !here().space) history.replaceState(null, "", hrefWith({ space: spaces.items[0]?.space }));
  const place = here();
  const entry = Object.hasOwn(PAGES, place.page) ? PAGES[place.page] : undefined;
  const listed = Object.entries(PAGES).filter(([, one]) => !one.under && mayOpen(one) && (hasSpace || one.ofTenant));
  const controls = [
    hasSpace && (await pickers(spaces)),
    menu(
      listed.map(([page, { title }]) => [page, title]),
      entry?.under ?? place.page,
    ),
  ];
  if (!hasSpace && !entry?.ofTenant) return { title: "Welcome", controls, body: welcome };
  if (!entry) return { title: "Not found", controls, body: () => closed("Not found", "The console has no such page.") };
  const { title, clocks, show } = entry;
  if (!mayOpen(entry)) return { title, controls, body: () => closed(title, "This key cannot open this page.") };
  return { title, controls, body: () => [clocks && clockNotice(), show(place)] };
}

/**
 * @param {unknown} cause
 * @returns {Screen}
 */
function failedScreen(cause) {
  if (cause instanceof ApiError && cause.status === 401) return { title: "Sign in", body: signInPage };
  return { title: "Not available", body: () => [h("h1", "Not available"), failure(cause, refresh)] };
}

/** @param {Event} [event] a HashChangeEvent if the user has moved, and a plain one to refresh */
async function draw(event) {
  const turn = ++latestTurn;
  const hasMoved = event instanceof HashChangeEvent;
  const isAnotherPage = hasMoved && event.oldURL.split("?")[0] !== event.newURL.split("?")[0];
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  if (hasMoved) notify();
  rememberFocus();
  main.ariaBusy = "true";
  main.inert = true; // what it shows belongs to the place that was left
  const { title, controls, body } = await screen().catch(failedScreen);
  if (turn !== latestTurn) return;
  document.title = `${title} · Hitherto`;
  fill(header, brand(), controls, account());
  fill(main, body());
  main.ariaBusy = "false";
  main.inert = false;
  if (event) main.focus({ preventScroll: true });
  if (isAnotherPage) scrollTo(0, 0);
  restoreFocus();
}

addEventListener("hashchange", draw);
fill(main, loading());
draw();
