// Fields, buttons, forms and dialogs. A form that fails keeps what was typed, and says why beside it.

import { ApiError } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { parseTime } from "../core/time.js";
import { plainly } from "../core/words.js";
import { notify } from "./states.js";

/**
 * @param {string} label
 * @param {string} name
 * @param {Fields} properties of the input
 */
export function field(label, name, properties = {}) {
  const input = h("input", { name, autocomplete: "off", ...properties, value: properties.value ?? "" });
  return h("label.field", h("span", label), input);
}

/**
 * Text rather than a calendar, since a year alone is a time, and so is a second.
 * @param {string} label
 * @param {string} name
 * @param {Fields} properties
 */
export function timeField(label, name, properties = {}) {
  return field(label, name, { className: "time", placeholder: "YYYY-MM-DD", ...properties });
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Fields} properties
 */
export function checkbox(label, name, properties = {}) {
  return h("label.check", h("input", { name, type: "checkbox", ...properties }), label);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {[value: string, text: string][]} options
 * @param {Fields} properties of the select; its `value` is the option that is chosen
 */
export function choice(label, name, options, properties = {}) {
  const select = h(
    "select",
    { name },
    options.map(([value, text]) => h("option", { value }, text)),
  );
  return h("label.field", h("span", label), Object.assign(select, properties));
}

/**
 * A button that cannot be pressed again while it is at work.
 * @param {string} label
 * @param {() => unknown} act
 */
export function button(label, act, className = "") {
  const element = h("button", { type: "button", className }, label);
  element.onclick = async () => {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true";
    try {
      await act();
    } catch (failure) {
      notify(h("span", plainly(failure)));
    }
    element.ariaDisabled = null;
  };
  return element;
}

/**
 * `submit` is given the trimmed values, and that of the button that was pressed.
 * @param {(values: Texts) => unknown} submit
 * @param {Child[]} children
 */
export function form(submit, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form", { noValidate: true }, children, problem);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    try {
      element.querySelectorAll("input").forEach(checkInput);
      const entries = [...new FormData(element, event.submitter)];
      await submit(Object.fromEntries(entries.map(([name, value]) => [name, String(value).trim()])));
    } catch (failure) {
      const input = failure instanceof ApiError && element.elements.namedItem(failure.field);
      fill(problem, input instanceof HTMLInputElement && `${labelOf(input)}: `, plainly(failure));
    }
    element.ariaBusy = null;
  };
  return element;
}

/** @param {HTMLInputElement} input */
function labelOf(input) {
  return input.labels?.[0]?.textContent;
}

/** @param {HTMLInputElement} input */
function checkInput(input) {
  const problem = problemWith(input);
  if (!problem) return;
  input.focus();
  throw new Error(`“${labelOf(input)}” ${problem}`);
}

/** @param {HTMLInputElement} input */
function problemWith(input) {
  const text = input.value.trim();
  if (input.type === "checkbox") return input.required && !input.checked && "has to be ticked.";
  if (!text) return input.required && "cannot be blank.";
  const isBadTime = input.className === "time" && Number.isNaN(parseTime(text));
  return isBadTime && "is not a date. Write 2026, 2026-03, 2026-03-02 or 2026-03-02T09:30Z.";
}

/**
 * Ask in a dialog, which closes once `submit` has succeeded.
 * @param {{title: string, confirm: string, danger?: boolean, submit: (values: Texts) => Promise<unknown>}} question
 * @param {Child[]} children
 */
export function ask({ title, confirm, danger, submit }, ...children) {
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() });
  const cancel = button("Cancel", () => dialog.close());
  const buttons = h("div.buttons", cancel, h(danger ? "button.primary.danger" : "button.primary", confirm));
  const body = form((values) => submit(values).then(() => dialog.close()), children, buttons);
  document.body.append(fill(dialog, h("h2", title), body));
  dialog.showModal();
}
