import { call, go, href, part } from "./api.js";
import { button, empty, field, form, h, notify } from "./dom.js";

const STRATEGIES = { fail_on_conflict: "Stop at a conflict", reconcile: "Let the dates decide", branch_wins: "The branch wins" };

function tree(open, parent) {
  // A branch whose parent has closed is shown under main.
  const parentOf = (branch) => (open.some((other) => other.id === branch.parent && other.depth < branch.depth) ? branch.parent : "");
  const item = ({ id, inherited_revision, owner }) =>
    h("li", h("a", { href: href("branches", { id }) }, id), h("span.soft", ` forked at revision ${inherited_revision} by ${owner}`), tree(open, id));
  return h("ul", open.filter((branch) => parentOf(branch) === parent).map(item));
}

async function details(id) {
  const path = `/branches/${part(id)}`, diff = await call("GET", `${path}/diff`, {}, "");
  const finish = (receipt, done) => {
    history.replaceState(null, "", href("branches", { branch: "" }));
    notify(receipt.phase === "succeeded" ? done : "A worker is still at it. Follow it under Jobs.");
    go("branches");
  };
  const line = (sign) => ({ id, text, lifecycle, previous_lifecycle }) =>
    h("p", h("b", `${sign} `), text || id, previous_lifecycle && lifecycle && h("span.soft", ` (${previous_lifecycle} → ${lifecycle})`));
  const conflict = ({ kind, id, subject, predicate, parent_ids }) =>
    h("p.error", `Conflict (${kind}): ${id}${subject ? `, on ${subject} ${predicate},` : ""} against the parent’s ${parent_ids.join(", ") || "removal"}`);
  const lines = [diff.added.map(line("Added:")), diff.changed.map(line("Changed:")), diff.removed.map(line("Removed:")), diff.conflicts.map(conflict)].flat();
  const options = Object.entries(STRATEGIES).map(([value, text]) => h("option", { value }, text));
  const discard = async () => confirm(`Discard ${id}? What it holds is lost.`) && finish(await call("DELETE", path, {}, ""), "Discarded.");
  return [
    h("h2", `What ${id} changes`),
    lines.length ? h("div.card", lines, !diff.complete && h("p.soft", "And more: hitherto branch diff shows all.")) : empty("Nothing yet."),
    form(async (body) => finish(await call("POST", `${path}/merge`, body, ""), "Merged."),
      h("label", "On a conflict", h("select", { name: "strategy" }, options)), h("button", "Merge"), button("Discard", discard, "danger")),
  ];
}

export async function branches({ id }, open) {
  const fork = async ({ name }) => { await call("POST", "/branches", { id: name }); go("branches", { id: name }); };
  return [
    h("div.card", h("b", "main"), open.length ? tree(open, "") : h("p.soft", "No branches. Fork one to try something without committing to it.")),
    form(fork, field("New branch, from the selected one", "name", { required: true }), h("button", "Fork")),
    id && (await details(id)),
  ];
}
