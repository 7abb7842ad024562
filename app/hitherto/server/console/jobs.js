import { call, refresh } from "./api.js";
import { button, empty, h, moment, notify } from "./dom.js";

function job({ id, action, phase, created_at, progress, error_message, attempts }) {
  const retry = async () => {
    notify(`The job is ${(await call("POST", `/operations/${id}/retry`, {}, "")).phase}.`);
    refresh();
  };
  return h("article.card",
    h("p", h("span.tag", phase), h("b", action), h("span.soft", ` · ${moment(created_at)}`)),
    progress?.total > 0 && h("p", h("progress", { value: progress.done, max: progress.total }), ` ${progress.done} of ${progress.total}`),
    error_message && [h("p.error", `${error_message} (attempts: ${attempts})`), button("Retry", retry)]);
}

export async function jobs() {
  const pages = await Promise.all(["failed", "running", "pending"].map((phase) => call("GET", "/operations", { phase }, "")));
  const items = pages.flatMap((page) => page.items);
  return [button("Refresh", refresh), items.length ? items.map(job) : empty("Nothing is waiting, and nothing has failed. Imports, merges and embedding show here while they run.")];
}
