// Asking a question as an agent would, on any date of either clock.

import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { hrefWith } from "../core/place.js";
import { during } from "../core/time.js";
import { counted, figure, sentence, spaced } from "../core/words.js";
import { addButton } from "../parts/changes.js";
import { claim } from "../parts/claim.js";
import { clockFields, filters } from "../parts/clocks.js";
import { checkbox, field } from "../parts/forms.js";
import { suggestions } from "../parts/names.js";
import { paged } from "../parts/paged.js";
import { empty, loaded, warning } from "../parts/states.js";
import { heading, link, section } from "../parts/text.js";

/** How far the pages of a question reach. */
const MAX_RANKED = 2048;
const LEAST_SIGNAL = 0.005;

/** @param {Texts} place */
export function search({ query, subject, value, valid_at, include_history }) {
  const question = field("Question", "query", {
    id: "query",
    type: "search",
    value: query,
    placeholder: "A question, a few words or a name",
  });
  question.classList.add("wide");
  const history = checkbox("With history", "include_history", { checked: Boolean(include_history) });
  const asked = { query, subject, value, valid_at, include_history: Boolean(include_history), hops: query && "auto" };
  const everything = h("a", { href: hrefWith({ subject: "", value: "" }) }, "Search everything");
  return [
    heading("Search", "What an agent would recall.", addButton()),
    filters("Search", question, clockFields(), history),
    suggestions(question),
    (subject || value) &&
      h("p.soft", subject ? `Only claims about ${subject}. ` : `Only claims that point at ${value}. `, everything),
    loaded(() => results(asked)),
  ];
}

/** @param {Fields} asked */
async function results(asked) {
  /** @type {Recollection} */
  const first = await read("POST", "/recall", { ...asked, debug: true, count: true });
  const { interpreted_date: period, total } = first;
  const warnings = first.warnings.map((text) => warning(sentence(text)));
  if (!total) return [warnings, await nothing(asked)];
  const isCut = asked.query && total === MAX_RANKED;
  const hits = paged({
    load: async (cursor) => ({
      ...(cursor ? await read("POST", "/recall", { ...asked, debug: true, cursor }) : first),
      total,
    }),
    show: (/** @type {Recalled} */ item) => claim(item.memory, outdated(item), Boolean(asked.query) && ranking(item)),
    noun: isCut ? ["best match", "best matches"] : ["match", "matches"],
    none: null,
  });
  const prompt = `What would go into the prompt (at most ${figure(first.token_upper_bound)} tokens)`;
  return [
    period && h("p.soft", `Read “${period.text}” as ${during(period)}.`),
    warnings,
    bestPath(first),
    hits,
    h("details.prompt", h("summary", prompt), h("pre", first.context)),
  ];
}

/** @param {Fields} asked */
async function nothing(asked) {
  const withHistory = { include_history: true, valid_at: "" };
  /** @type {Recollection} */
  const { total } = await read("POST", "/recall", { ...asked, ...withHistory, count: true, limit: 1 });
  if (!total) return empty("Nothing matches. Try other words.");
  const offer = h("a", { href: hrefWith(withHistory) }, `Show ${counted(total, "match", "matches")} from other times`);
  return empty("Nothing that holds on this date matches. ", offer);
}

/** @param {Recollection} answer */
function bestPath({ paths: [path], items }) {
  if (!path || path.memory_ids.length < 2) return null;
  const statements = new Map(items.map(({ memory: { assertion } }) => [assertion.id, assertion.statement]));
  const steps = path.memory_ids.map((id) => h("li", link(statements.get(id) ?? id, "explain", { id })));
  return section(
    "The path to the answer",
    h("ol.card.steps", steps),
    path.disputed && warning("A step of it is disputed."),
  );
}

/** @param {Recalled} item */
function outdated({ likely_outdated_by: id }) {
  return id && h("p.hint", "Likely outdated by ", link("a newer fact", "explain", { id }), ".");
}

/** @param {Recalled} item */
function ranking({ score, debug }) {
  const signals = Object.entries(debug).filter(([, share]) => Math.abs(share) >= LEAST_SIGNAL);
  const shares = signals.map(([name, share]) => `${spaced(name)} ${share.toFixed(2)}`);
  return h("details.soft", h("summary", `score ${score.toFixed(2)}`), shares.join(" · "));
}
