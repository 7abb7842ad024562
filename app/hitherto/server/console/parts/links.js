// A picture of what points at an entity, and what it points at, on the chosen date.

import { read } from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { here } from "../core/place.js";
import { counted, spaced } from "../core/words.js";
import { UNNAMED } from "./claim.js";
import { empty } from "./states.js";
import { entityLink, link } from "./text.js";

const MOST_ON_A_SIDE = 8;
const LONGEST_NAME = 80;

/** @param {string} name */
export async function linksPicture(name) {
  const [inward, outward] = await Promise.all([side("value", name), side("subject", name)]);
  if (!inward.length && !outward.length) {
    return empty("Nothing about it holds on this date. Its history is on the timeline.");
  }
  const rows = Math.max(inward.length, outward.length);
  return h(
    "div.card.links",
    inward.length > 0 && [h("div.nodes.inward", inward), curves(inward.length, rows, "inward")],
    h("p.centre", name),
    outward.length > 0 && [curves(outward.length, rows, "outward"), h("div.nodes.outward", outward)],
  );
}

/**
 * A node for each claim that has the entity as this end.
 * @param {"subject" | "value"} end
 * @param {string} name
 */
async function side(end, name) {
  const asked = { [end]: name, valid_at: here().valid_at, limit: MOST_ON_A_SIDE, count: true };
  /** @type {Recollection} */
  const { items, total } = await read("POST", "/recall", asked);
  const nodes = items.map(({ memory }) => node(memory, end));
  const rest = total - items.length;
  return rest ? [...nodes, h("div.node", link(counted(rest, "more link"), "search", { [end]: name }))] : nodes;
}

/**
 * @param {Memory} memory
 * @param {"subject" | "value"} end
 */
function node({ assertion: { id, subject, predicate, value, statement }, lifecycle }, end) {
  const other = end === "subject" ? value : subject;
  const isEntity = other !== statement && other !== UNNAMED && other.length <= LONGEST_NAME;
  const label = link(spaced(predicate), "explain", { id });
  const lines = [
    h("p.soft", label, lifecycle === "disputed" && " (disputed)"),
    h("p", isEntity ? entityLink(other) : other),
  ];
  return h(
    lifecycle === "disputed" ? "div.node.doubt" : "div.node",
    { title: statement },
    end === "subject" ? lines : lines.reverse(),
  );
}

/**
 * A curve from the middle of one edge to each node, in a picture that is one unit high for each row.
 * @param {number} nodes
 * @param {number} rows
 * @param {"inward" | "outward"} direction
 */
function curves(nodes, rows, direction) {
  const paths = Array.from({ length: nodes }, (_, index) => {
    const y = (rows - nodes) / 2 + index + 0.5;
    return svg("path", { d: `M 0 ${rows / 2} C 0.5 ${rows / 2}, 0.5 ${y}, 1 ${y}` });
  });
  const picture = svg("svg", { viewBox: `0 0 1 ${rows}`, preserveAspectRatio: "none" }, paths);
  return h(`div.curves.${direction}`, { ariaHidden: "true" }, picture);
}
