// Making elements. A string only ever becomes a text node, so stored text cannot become markup.

/**
 * An element, such as `h("p.soft", { title: "Why" }, "Text")`. The properties may be left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector the tag, and any classes
 * @param {Fields | Child} [first]
 * @param {Child[]} rest
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(selector, first, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(/** @type {Tag} */ (tag));
  element.classList.add(...classes);
  if (!isProperties(first)) return fill(element, first, rest);
  const { style, ...properties } = first;
  Object.assign(element.style, style);
  return fill(Object.assign(element, properties), rest);
}

/**
 * @param {Fields | Child} value
 * @returns {value is Fields}
 */
function isProperties(value) {
  return value?.constructor === Object;
}

/**
 * @param {string} tag
 * @param {Texts} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/**
 * Replace what an element holds.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
  return parent;
}

/**
 * Lists are flattened. `false` and null are left out, so that a child can be written as `condition && child`.
 * @param {Element} parent
 * @param {Child} child
 */
export function append(parent, child) {
  if (Array.isArray(child)) for (const one of child) append(parent, one);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(String(child));
}

/**
 * The parts that there are, with a dot between each two.
 * @param {Child[]} parts
 */
export function dotted(...parts) {
  return parts.filter(Boolean).map((part, index) => [index > 0 && " · ", part]);
}

let focusedId = "";

/** Call this before the page is drawn again, so that someone at the keyboard keeps their place. */
export function rememberFocus() {
  focusedId = document.activeElement?.id ?? "";
}

export function restoreFocus() {
  if (document.activeElement?.matches("body, main")) document.getElementById(focusedId)?.focus({ preventScroll: true });
}
