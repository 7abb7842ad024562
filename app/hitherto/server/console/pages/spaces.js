import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { spaceHref } from "../core/place.js";
import { day } from "../core/time.js";
import { figure } from "../core/words.js";
import { paged } from "../parts/paged.js";
import { empty } from "../parts/states.js";
import { heading } from "../parts/text.js";
import { newSpaceButton } from "./start.js";

export function spaces() {
  return [
    heading("Spaces", "Each is one memory, with its own rules and history.", newSpaceButton()),
    paged({
      load: (cursor) => request("GET", "/spaces", { cursor }),
      show: spaceRow,
      noun: ["space"],
      none: empty("This key reaches no space."),
    }),
  ];
}

/** @param {SpaceSummary} summary */
function spaceRow({ space, revision, created_at }) {
  const name = h("p.statement", h("a", { href: spaceHref(space) }, space));
  return h("article", name, h("p.soft", `made ${day(created_at)} · revision ${figure(revision)}`));
}
