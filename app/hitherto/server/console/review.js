import { call, href, part, refresh } from "./api.js";
import { choiceForm, empty, field, h, notify, summary } from "./dom.js";

const HEADINGS = { dispute: "Disputed", stale: "Stale", harmful: "Harmful" };
const MOST = 30;

async function finding({ kind, reason, memory_ids }) {
  const memories = await Promise.all(memory_ids.map((id) => call("GET", `/memories/${part(id)}`)));

  async function settle({ choice, reason }) {
    const [verb, index] = choice.split(" "), chosen = memories[index];
    const rivals = verb === "keep" ? memories.filter((memory) => memory !== chosen) : [];
    const correct = ({ assertion: { id } }, expected_revision, lifecycle) =>
      call("POST", "/corrections", { id, expected_revision, lifecycle, reason });
    // The first correction is checked against what was shown. It moves the others on, so they are read again.
    await correct(chosen, chosen.revision, verb === "keep" ? "active" : "retracted");
    for (const rival of rivals) await correct(rival, (await call("GET", `/memories/${part(rival.assertion.id)}`)).revision, "retracted");
    notify("Settled.");
    refresh();
  }

  const choices = (index) => [
    kind !== "harmful" && !memories[index].stale && h("button", { name: "choice", value: `keep ${index}` }, kind === "dispute" ? "Keep this one" : "Still true"),
    h("button.danger", { name: "choice", value: `retract ${index}` }, "Retract"),
  ];
  const forms = memories.map((memory, index) => [summary(memory), choiceForm(settle, field("Reason", "reason", { required: true, wide: true }), choices(index))]);
  return h("article.card", h("p", h("b", `${HEADINGS[kind]}: `), reason), forms);
}

async function proposal({ id, verdict, reason, model, memory_id, other_id }) {
  const memories = await Promise.all([memory_id, other_id].map((id) => call("GET", `/memories/${part(id)}`)));
  const settle = async (body) => {
    await call("POST", `/supersession-proposals/${part(id)}/verdict`, body);
    notify("Settled.");
    refresh();
  };
  const choices = { replaces: "The first replaces the second", replaced_by: "The second replaces the first", restates: "They say the same", unrelated: "Unrelated" };
  const buttons = Object.entries(choices).map(([value, text]) => h(value === verdict ? "button.proposed" : "button", { name: "verdict", value }, text));
  return h("article.card", h("p", h("b", `${model} proposes “${choices[verdict]}”: `), reason), memories.map(summary),
    choiceForm(settle, field("Reason", "reason", { wide: true }), buttons));
}

export async function review({ cursor }) {
  const found = [];
  for (let pages = 0; pages < 20 && found.length < MOST && cursor !== null; pages++) {
    const page = await call("POST", "/consolidation", { cursor, limit: MOST });
    found.push(...page.findings.filter(({ kind }) => kind in HEADINGS));
    cursor = page.next_cursor;
  }
  const proposals = (await call("GET", "/supersession-proposals", { status: "open", limit: MOST })).items;
  const cards = await Promise.all([...proposals.map(proposal), ...found.map(finding)]);
  return [
    cards.length ? cards : empty("Nothing needs review here. Disputed, stale and harmful memories appear on this page."),
    cursor && h("p", h("a", { href: href("review", { cursor }) }, "Look further")),
  ];
}
