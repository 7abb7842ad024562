import { call, everyPage, go, here, href, refresh, request } from "./api.js";
import { button, empty, field, fill, form, h, notify } from "./dom.js";
import { branches } from "./branches.js";
import { erasure } from "./erasure.js";
import { explain } from "./explain.js";
import { jobs } from "./jobs.js";
import { review } from "./review.js";
import { search } from "./search.js";
import { timeline } from "./timeline.js";

const MENU = { search, timeline, review, branches, erasure, jobs };
const VIEWS = new Map(Object.entries({ ...MENU, explain }));
const [header, main] = ["header", "main"].map((name) => document.querySelector(name));
const title = (view) => view[0].toUpperCase() + view.slice(1);
let turn = 0;

function picker(label, names, chosen, choose) {
  const options = [...new Set([...names, chosen])].map((value) => h("option", { value, selected: value === chosen }, value || "main"));
  return h("label", label, h("select", { id: label, onchange: (event) => choose(event.target.value) }, options));
}

function signIn(key) {
  key ? sessionStorage.setItem("key", key.trim()) : sessionStorage.removeItem("key");
  refresh();
}

async function build(place) {
  const spaces = (await everyPage((page) => request("GET", "/spaces", page), 1000)).map((item) => item.space);
  if (!spaces.length) return [[], [h("h1", "No spaces yet"), empty("Run ", h("code", "hitherto demo"), " to fill one with a small story.")]];
  if (!place.space) history.replaceState(null, "", href(place.view, { ...place, view: "", space: spaces[0] }));
  const { view, space, branch = "", ...fields } = here();
  const open = await everyPage((page) => call("GET", "/branches", page, ""), 1000).catch(() => []);
  const links = Object.keys(MENU).map((name) => h("a", { href: href(name), ariaCurrent: name === view ? "page" : null }, title(name)));
  const controls = [
    h("nav", links),
    picker("Space", spaces, space, (name) => go(view in MENU ? view : "search", { space: name, branch: "" })),
    picker("Branch", ["", ...open.map((item) => item.id)], branch, (name) => go(view, { ...fields, branch: name })),
  ];
  const body = await (VIEWS.get(view) ?? search)(fields, open).catch((failure) => h("p.card.error", failure.message));
  return [controls, [h("h1", title(view)), body]];
}

async function render(event) {
  const mine = ++turn, focused = document.activeElement?.id;
  if (event?.isTrusted) notify("");
  main.ariaBusy = "true";
  const [controls, body] = await build(here()).catch((failure) => {
    const key = field("API key", "key", { type: "password", value: "", required: true, wide: true });
    const why = sessionStorage.getItem("key") || failure.status !== 401 ? h("p.error", failure.message) : h("p.soft", "The key is kept in this tab only.");
    return [[], [h("h1", "Sign in"), why, form((values) => signIn(values.key), key, h("button", "Sign in"))]];
  });
  if (mine !== turn) return;
  fill(header, h("strong", "Hitherto"), controls, sessionStorage.getItem("key") && button("Sign out", () => signIn()));
  fill(main, body).ariaBusy = "false";
  document.title = `${main.querySelector("h1").textContent} · Hitherto`;
  if (event) (document.getElementById(focused) ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", render);
render();
