// Elements are built from nodes and strings only, so stored text is never parsed as markup.
import { go, here, href } from "./api.js";

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return element;
}

export function notify(message, isError = false) {
  Object.assign(document.getElementById("notice"), { textContent: message, className: isError ? "error" : "" });
}

export const acting = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  try {
    const done = action(event); // first, as a form leaves out the value of a disabled button
    control.disabled = true;
    await done;
  } catch (failure) {
    notify(failure.message, true);
    Object.assign(control, { disabled: false }).focus({ preventScroll: true }); // being disabled took the focus away
    scrollTo(0, 0);
  } finally {
    control.disabled = false;
  }
};

export const button = (text, action, kind = "plain") => h(`button.${kind}`, { type: "button", onclick: acting(action) }, text);

export function field(label, name, options = {}) {
  const { wide, ...rest } = options;
  const state = rest.type === "checkbox" ? { checked: !!here()[name] } : { value: here()[name] ?? "" };
  return h(wide ? "label.wide" : "label", label, h("input", { name, ...state, ...rest }));
}

export function form(action, ...children) {
  const submit = (event) => action(Object.fromEntries(new FormData(event.target, event.submitter)));
  return h("form", { onsubmit: acting(submit) }, children);
}

// Enter in a field presses a form's first button, unless that is disabled. A choice has to be made on purpose.
export const choiceForm = (action, ...children) => form(action, h("button", { hidden: true, disabled: true }), children);
export const filters = (view, label, ...fields) => form((values) => go(view, values), fields, h("button", label));
export const day = (ms) => new Date(ms).toISOString().split("T")[0];
export const moment = (ms) => `${new Date(ms).toISOString().replace("T", " ").slice(0, -5)} UTC`;
export const empty = (...text) => h("p.card.soft", text);
export const tag = (lifecycle) => h(`span.tag.${lifecycle}`, lifecycle);
export const claimLink = (id, text = id) => h("a", { href: href("explain", { id }) }, text);

export function validity({ valid_from: from, valid_to: to }) {
  return [from !== null && `from ${day(from)}`, to !== null && `until ${day(to)}`].filter(Boolean).join(" ") || "undated";
}

export function summary({ assertion: claim, lifecycle, stale }) {
  const subject = h("a", { href: href("timeline", { subject: claim.subject }) }, claim.subject);
  return [
    h("p", tag(lifecycle), stale && tag("stale"), claimLink(claim.id, claim.statement)),
    h("p.soft", subject, ` · ${claim.predicate} · ${validity(claim)}`),
  ];
}
