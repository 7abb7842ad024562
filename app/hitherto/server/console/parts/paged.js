// A list that comes in pages, and says truly how much of it is shown.

import { append, fill, h } from "../core/dom.js";
import { counted, figure } from "../core/words.js";
import { button } from "./forms.js";
import { failure, loading } from "./states.js";

/** A page can be empty and still have a next one. So many are read before the user is asked whether to go on. */
const MOST_EMPTY_PAGES = 4;

/**
 * @template Item
 * @param {object} list
 * @param {(cursor: Cursor) => Promise<Page<Item>>} list.load
 * @param {(item: Item) => Child} list.show
 * @param {[one: string, many?: string] | null} list.noun null if the list is not to be counted
 * @param {Child} list.none what stands in for a list with no item
 * @param {string} [list.look] the class of the list
 */
export function paged({ load, show, noun, none, look = "rows" }) {
  const items = h(`div.${look}`);
  const footer = h("div.footer", { tabIndex: -1 });
  const region = h("div.region", items, footer);
  let shown = 0;
  /** @type {Cursor} */
  let cursor = null;

  async function nextPage() {
    let page = await load(cursor);
    for (let passed = 1; passed < MOST_EMPTY_PAGES && page.next_cursor && !page.items.length; passed++) {
      page = await load(page.next_cursor);
    }
    append(
      items,
      page.items.map((item) => show(item)),
    );
    shown += page.items.length;
    cursor = page.next_cursor;
    if (!cursor) return shown ? noun && h("p.soft", counted(shown, ...noun)) : none;
    const count =
      noun && (page.total ? `${figure(shown)} of ${counted(page.total, ...noun)}` : `${figure(shown)} so far`);
    return [h("p.soft", shown ? count : "None so far"), button(page.items.length ? "Show more" : "Look further", more)];
  }

  async function more() {
    const hadFocus = footer.contains(document.activeElement);
    region.ariaBusy = "true";
    fill(footer, loading());
    fill(footer, await nextPage().catch((cause) => failure(cause, more)));
    region.ariaBusy = "false";
    if (hadFocus) (footer.querySelector("button") ?? footer).focus({ preventScroll: true });
  }

  more();
  return region;
}

/**
 * Pages of a list that is loaded already.
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 * @returns {(cursor: Cursor) => Promise<Page<Item>>}
 */
export function inPages(items, size) {
  return async (cursor) => {
    const end = Number(cursor) + size;
    return {
      items: items.slice(end - size, end),
      next_cursor: end < items.length ? `${end}` : null,
      total: items.length,
    };
  };
}
