// Small pieces that every page uses.

import { h } from "../core/dom.js";
import { href } from "../core/place.js";

/**
 * @param {string} title
 * @param {Child} lead what the page is for
 * @param {Child} [actions]
 */
export function heading(title, lead, actions) {
  return h("div.heading", h("div", h("h1", title), lead && h("p.soft", lead)), h("div.buttons", actions));
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return h("section", { ariaLabel: title }, h("h2", title), children);
}

/**
 * @param {Child} text
 * @param {string} page
 * @param {Fields} [fields]
 */
export function link(text, page, fields) {
  return h("a", { href: href(page, fields) }, text);
}

/** @param {string} name */
export function entityLink(name) {
  return link(name, "entity", { name });
}

/**
 * @param {string} text
 * @param {"plain" | "good" | "doubt" | "bad"} tone
 */
export function tag(text, tone = "plain") {
  return h(`span.tag.${tone}`, text);
}

/**
 * Named values. Those that are missing are left out.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const present = Object.entries(values).filter(([, value]) => value);
  return h(
    "dl",
    present.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}
