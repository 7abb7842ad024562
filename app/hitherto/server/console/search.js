import { call } from "./api.js";
import { day, empty, field, filters, h, summary } from "./dom.js";

function result({ memory, score, debug }) {
  const signals = Object.entries(debug).filter(([, value]) => Math.abs(value) >= 0.005);
  const meters = signals.map(([name, value]) => h("span", name, h("meter", { value: Math.abs(value), ariaHidden: "true" }), value.toFixed(2)));
  return h("article.card", summary(memory), h("p.soft.signals", h("b", `score ${score.toFixed(2)}`), meters));
}

export async function search({ query, valid_at, known_on, include_history }) {
  const known_at = known_on && `${known_on}T23:59:59.999Z`;
  const answer = await call("POST", "/recall", { query, valid_at, known_at, include_history: !!include_history, debug: true });
  const period = answer.interpreted_date;
  return [
    filters(
      "search", "Search",
      field("Question", "query", { wide: true, type: "search" }),
      field("True on", "valid_at", { type: "date" }),
      field("As known on", "known_on", { type: "date" }),
      field("With history", "include_history", { type: "checkbox" }),
    ),
    period && h("p.soft", `Read “${period.text}” as ${day(period.valid_from)} up to ${day(period.valid_to)}.`),
    answer.warnings.map((warning) => h("p.error", warning)),
    answer.items.map(result),
    answer.omitted > 0 && h("p.soft", `${answer.omitted} more match. Narrow the question to see them.`),
    answer.items.length
      ? [h("h2", `What would go into the prompt (at most ${answer.token_upper_bound} tokens)`), h("pre", answer.context)]
      : empty("Nothing matches. Try other words or dates, or store something with ", h("code", "hitherto remember"), "."),
  ];
}
