// The work that was left to a worker, and has not succeeded yet.

import { call } from "../core/api.js";
import { dotted, h } from "../core/dom.js";
import { refresh } from "../core/place.js";
import { may } from "../core/session.js";
import { moment } from "../core/time.js";
import { counted, figure, sentence, spaced } from "../core/words.js";
import { ask, button } from "../parts/forms.js";
import { paged } from "../parts/paged.js";
import { empty, notify, notifyOf, progressBar } from "../parts/states.js";
import { heading, link, section } from "../parts/text.js";

const PHASES = [
  { phase: "failed", title: "Failed", none: "Nothing has failed." },
  { phase: "running", title: "Running", none: "Nothing is running." },
  { phase: "pending", title: "Waiting", none: "Nothing is waiting." },
];

export function jobs() {
  const lists = PHASES.map(({ phase, title, none }) => {
    /** @param {Cursor} cursor */
    const load = (cursor) => call("GET", "/operations", { phase, cursor }, "");
    return section(title, paged({ load, show: job, noun: ["job"], none: empty(none) }));
  });
  return [
    heading("Jobs", "Imports, merges and other long work, until it succeeds.", button("Refresh", refresh)),
    lists,
  ];
}

/** @param {Receipt} receipt */
function job(receipt) {
  const { action, branch, phase, created_at, attempts, progress, error_message } = receipt;
  const where = branch ? ["on ", link(branch, "branch", { id: branch })] : "on main";
  const buttons = [button("Retry", () => retry(receipt)), button("Dismiss", () => askToDismiss(receipt))];
  return h(
    "article",
    h("p.statement", spaced(action), causeOf(receipt)),
    h("p.soft", dotted(where, moment(created_at), attempts > 0 && counted(attempts, "attempt"))),
    progress &&
      progress.total > 0 &&
      h("p", progressBar(progress), ` ${figure(progress.done)} of ${figure(progress.total)}`),
    error_message && h("p.problem", sentence(error_message)),
    phase === "failed" && may("write") && h("div.buttons", buttons),
  );
}

/** @param {Receipt} receipt */
function causeOf({ cause, branch }) {
  if (!cause) return null;
  const { kind, id, source_id } = cause;
  if (kind === "branch") return [" of the branch ", link(id, "branch", { id })];
  const target = link(id, kind === "evidence" ? "evidence" : "explain", { id, branch, user_id: "", all_users: true });
  return [kind === "evidence" ? " of the evidence " : " of the claim ", target, source_id && ` from ${source_id}`];
}

/** @param {Receipt} receipt */
async function retry({ id }) {
  notifyOf(await call("POST", `/operations/${id}/retry`, {}, "").finally(refresh), "It has succeeded.");
}

/** @param {Receipt} receipt */
function askToDismiss({ id, action }) {
  async function submit() {
    await call("POST", `/operations/${id}/dismiss`, {}, "");
    notify(h("span", "Dismissed."));
    refresh();
  }

  const effect = h("p", "What it has done so far stays. The rest is given up, and it can no longer be retried.");
  ask({ title: `Dismiss this ${spaced(action)} job`, confirm: "Dismiss", submit }, effect);
}
