// The two clocks: when something was true, and when the memory knew it.

import { dotted, h } from "../core/dom.js";
import { go, here, hrefWith } from "../core/place.js";
import { moment, parseTime } from "../core/time.js";
import { form, timeField } from "./forms.js";

/** The time at which claims are judged to hold. */
export function validTime() {
  return parseTime(here().valid_at || "now");
}

export function clockFields() {
  const { valid_at, known_at } = here();
  return [
    timeField("True on", "valid_at", { id: "valid_at", value: valid_at, placeholder: "now" }),
    timeField("As known on", "known_at", { id: "known_at", value: known_at, placeholder: "now" }),
  ];
}

/**
 * A form that puts its fields into the URL.
 * @param {string} label of its button
 * @param {Child[]} fields
 */
export function filters(label, ...fields) {
  const element = form(apply, fields, h("button.primary", { id: "apply" }, label));
  element.className = "filters";

  /** @param {Texts} values these leave out a box that is not ticked */
  function apply(values) {
    const cleared = Object.fromEntries([...element.querySelectorAll("input")].map(({ name }) => [name, ""]));
    go(hrefWith({ ...cleared, ...values }));
  }

  return element;
}

/** The exact instants, on every page that a clock changes, so that the past is never taken for the present. */
export function clockNotice() {
  const { valid_at, known_at } = here();
  if (!valid_at && !known_at) return null;
  /** @param {string} text */
  const instant = (text) =>
    Number.isNaN(parseTime(text)) ? `“${text}”, which is not a date` : moment(parseTime(text));
  const back = h("a", { href: hrefWith({ valid_at: "", known_at: "" }) }, "Back to now");
  const known = known_at && `As known at ${instant(known_at)}, and so read-only`;
  return h("p.clocks", dotted(valid_at && `True at ${instant(valid_at)}`, known, back));
}
