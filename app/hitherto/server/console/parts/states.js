// What a part of the page shows while it loads, when it is empty and when it fails.

import { fill, h, restoreFocus } from "../core/dom.js";
import { plainly } from "../core/words.js";

/**
 * A region that loads by itself, so that the forms around it stay whatever becomes of it.
 * @param {(reload: () => Promise<void>) => Promise<Child>} load
 */
export function loaded(load) {
  const region = h("div.region");
  async function reload() {
    region.ariaBusy = "true";
    if (!region.querySelector(".card")) fill(region, loading());
    fill(region, await load(reload).catch((cause) => failure(cause, reload)));
    region.ariaBusy = "false";
    restoreFocus();
  }
  reload();
  return region;
}

export function loading() {
  return h("p.loading", "Loading…");
}

/** @param {Child[]} words */
export function empty(...words) {
  return h("p.empty", words);
}

/** @param {Child[]} words */
export function warning(...words) {
  return h("p.warning", words);
}

/**
 * @param {unknown} cause
 * @param {() => unknown} retry
 */
export function failure(cause, retry) {
  return h("div.failure", { role: "alert" }, h("p", plainly(cause)), h("button", { onclick: retry }, "Try again"));
}

/**
 * Say what has just happened. It stays until it is closed or the user moves on.
 * @param {Child[]} words
 */
export function notify(...words) {
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  const close = h("button", { ariaLabel: "Close", onclick: () => notify() }, "×");
  fill(notice, words.length > 0 && [words, close]);
}

/**
 * @param {Receipt} receipt
 * @param {string} done
 * @param {Child} [offer]
 */
export function notifyOf(receipt, done, offer) {
  if (receipt.phase === "succeeded") notify(h("span", done), offer);
  else notify(h("span", "A worker is still at it. Follow it under Jobs."));
}

/** @param {Progress | null} progress */
export function progressBar(progress) {
  return h("progress", {
    ariaLabel: "Progress",
    ...(progress?.total && { max: progress.total, value: progress.done }),
  });
}
