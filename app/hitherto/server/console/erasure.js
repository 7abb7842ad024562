import { go, here, href, part, request } from "./api.js";
import { button, empty, field, fill, form, h, moment } from "./dom.js";

const SELECTORS = { subjects: "Subject", data_subjects: "Data subject", mentions: "Mentioned as", source_ids: "Source", record_ids: "Record" };
const PROMISES = {
  erased: "The rows are deleted from every branch and revision.",
  scrubbed: "The rows are deleted, and their bytes are gone from table and index files.",
  wal_cleared: "The rows are deleted, and their bytes are gone from tables, indexes and the write-ahead log.",
};

const counted = ({ counts }) =>
  Object.entries(counts).filter(([, count]) => count).map(([name, count]) => `${name.replace("_", " ")}: ${count}`).join(", ") || "nothing";

async function receipt(id) {
  const card = h("section.card");
  async function update() {
    const erasure = await request("GET", `/erasures/${part(id)}`), done = erasure.phase === "succeeded";
    const facts = {
      Erasure: erasure.id, Level: erasure.level && `${erasure.level}. ${PROMISES[erasure.level]}`, Verified: erasure.verified ? "yes" : "not yet",
      Removed: counted(erasure), "Requested by": erasure.requested_by, Requested: moment(erasure.requested_at),
      Finished: erasure.finished_at && moment(erasure.finished_at), Note: erasure.note,
    };
    fill(card, h("h2", done ? "Receipt" : "Erasing…"),
      !done && h("progress", erasure.progress?.total ? { value: erasure.progress.done, max: erasure.progress.total } : {}),
      h("dl", Object.entries(facts).filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)])),
      done && button("Print", () => print()));
    if (!done) later();
  }
  const later = () => setTimeout(() => card.isConnected && update().catch(later), 700);
  await update();
  return card;
}

export async function erasure({ id }) {
  if (id) return receipt(id);
  // The selectors name a person, so they stay out of the URL and the browser's history.
  const preview = h("div");
  async function look({ everywhere, ...values }) {
    const body = Object.fromEntries(Object.entries(values).filter(([, value]) => value.trim()).map(([name, value]) => [name, [value.trim()]]));
    if (!everywhere) body.spaces = [here().space];
    const found = await request("POST", "/erasures", { ...body, dry_run: true });
    const erase = async () => confirm("Erase it all? This cannot be undone.") && go("erasure", { id: (await request("POST", "/erasures", body)).id });
    const left = found.mentions_left, remains = left && (left.unread_spaces || Object.values(left.counts).some(Boolean));
    fill(preview, h("div.card", h("p", h("b", `This selects ${counted(found)}.`)),
      remains && h("p.error", `Mentions of the name would remain: ${counted(left)}${left.unread_spaces ? ", and perhaps more in spaces too large to count" : ""}. To erase them too, give the name under “Mentioned as”.`),
      found.sample.map((item) => h("p", h("span.soft", `${item.space} · ${item.kind} · `), item.text || item.id)), h("p", button("Erase for good", erase, "danger"))));
  }
  const { items } = await request("GET", "/erasures");
  const fields = Object.entries(SELECTORS).map(([name, label]) => field(label, name, { autocomplete: "off", oninput: () => fill(preview) }));
  const past = items.map((item) => h("p.card", h("a", { href: href("erasure", { id: item.id }) }, moment(item.requested_at)), ` · ${item.kind} · ${item.level ?? item.phase} · ${counted(item)}`));
  return [
    form(look, fields, field("In every space", "everywhere", { type: "checkbox", checked: true, oninput: () => fill(preview) }), h("button", "Preview")),
    preview, h("h2", "Earlier erasures"), past.length ? past : empty("None yet. Name a person above to see what would go."),
  ];
}
