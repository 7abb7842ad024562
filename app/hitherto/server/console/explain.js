import { call } from "./api.js";
import { claimLink, empty, h, moment, summary, tag } from "./dom.js";

const RELATED = {
  superseded_by: "Replaced by", supersedes: "It replaces", conflicts_with: "Disputed with",
  depends_on: "It depends on", motivates: "It motivates", rejected_in_favor_of: "Rejected in favour of",
};

function quotation({ evidence }, citations) {
  // Spans count UTF-8 bytes.
  const bytes = new TextEncoder().encode(evidence.text), text = (from, to) => new TextDecoder().decode(bytes.slice(from, to));
  const spans = citations.filter((cited) => cited.id === evidence.id).map((cited) => cited.span);
  const quotes = (spans.length ? spans : [null]).map((span) =>
    h("blockquote", span ? [text(0, span.start), h("mark", text(span.start, span.end)), text(span.end)] : evidence.text));
  return h("div.card", quotes, h("p.soft", [evidence.source_id, evidence.author, evidence.source_url].filter(Boolean).join(" · ")));
}

export async function explain({ id }) {
  const { nodes, missing_evidence, truncated } = await call("POST", "/explain", { id, max_bytes: 2 ** 21, max_nodes: 256, max_depth: 1 });
  const outcomes = (await call("GET", "/outcomes", { memory_id: id })).items;
  const [{ record: memory, links }] = nodes, claim = memory.assertion;
  const recordOf = (target) => nodes.find(({ resource }) => resource.kind === target.kind && resource.id === target.id)?.record;
  const linked = (...relations) => links.filter((link) => relations.includes(link.relation) && link.target).map((link) => link.target);
  const citations = [claim, ...claim.support_sets].flatMap((ground) => ground.evidence);
  const decisions = nodes.filter((node) => node.resource.kind === "decision" && node.record?.memory_id === id).map((node) => node.record);
  return [
    h("article.card", summary(memory)),
    missing_evidence && h("p.error", "Something that this claim referred to has been erased."),
    h("h2", "Evidence"),
    linked("supported_by", "corrected_with").map(recordOf).filter(Boolean).map((record) => quotation(record, citations)),
    h("h2", "Decisions"),
    h("ol", decisions.map((made) => h("li", h("p", tag(made.lifecycle), made.reason), h("p.soft", `${moment(made.recorded_at)} · revision ${made.revision}`)))),
    Object.entries(RELATED).map(([relation, heading]) => linked(relation).length > 0 && [
      h("h2", heading),
      linked(relation).map((target) => h("article.card", recordOf(target) ? summary(recordOf(target)) : claimLink(target.id))),
    ]),
    h("h2", "Tasks that used it"),
    outcomes.map((outcome) => h("p.card", h("b", outcome.success ? "✓ Succeeded: " : "✕ Failed: "), outcome.task_id, outcome.detail && ` — ${outcome.detail}`)),
    !outcomes.length && empty("None yet. An agent records them with POST /outcomes."),
    truncated && decisions.length >= 16 && h("p.soft", "Only the latest decisions are shown."),
  ];
}
