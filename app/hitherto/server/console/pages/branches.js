import { call } from "../core/api.js";
import { dotted, h } from "../core/dom.js";
import { go, href } from "../core/place.js";
import { may } from "../core/session.js";
import { moment } from "../core/time.js";
import { ask, button, field } from "../parts/forms.js";
import { paged } from "../parts/paged.js";
import { empty } from "../parts/states.js";
import { heading, link, tag } from "../parts/text.js";

/** @param {Texts} place */
export function branches({ branch }) {
  /** @param {Texts} values */
  async function submit({ id }) {
    await call("POST", "/branches", { id });
    go(href("branch", { id }));
  }

  const fork = () =>
    ask({ title: `Fork ${branch || "main"}`, confirm: "Fork", submit }, field("Name", "id", { required: true }));
  return [
    heading(
      "Branches",
      "Copies of the memory to try things on.",
      may("write") && button("New branch", fork, "primary"),
    ),
    paged({
      load: (cursor) => call("GET", "/branches", { cursor }, ""),
      show: branchRow,
      noun: ["open branch", "open branches"],
      none: empty("There is only main. A branch lets an agent try something without committing to it."),
    }),
  ];
}

/** @param {Branch} branch */
function branchRow({ id, parent, owner, visibility, created_at }) {
  const origin = `forked from ${parent === null ? "a private branch" : parent || "main"} by ${owner}`;
  const text = h("div", h("p.statement", link(id, "branch", { id })), h("p.soft", dotted(origin, moment(created_at))));
  return h("article.claim", text, tag(visibility));
}
