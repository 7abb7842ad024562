// Erasing a person. What is typed here names them, so it stays out of the URL and the browser's history.

import { isOutOfDate, request } from "../core/api.js";
import { dotted, fill, h } from "../core/dom.js";
import { given, go, href } from "../core/place.js";
import { moment } from "../core/time.js";
import { counted, figure } from "../core/words.js";
import { ask, button, checkbox, field, form } from "../parts/forms.js";
import { goingRow, inWords } from "../parts/going.js";
import { paged } from "../parts/paged.js";
import { empty, loaded, notify, warning } from "../parts/states.js";
import { facts, heading, link, section, tag } from "../parts/text.js";

/** @type {Texts} */
const SELECTORS = {
  subjects: "Subject",
  mentions: "Mentioned as",
  user_ids: "End user’s id",
  data_subjects: "Data subject",
  source_ids: "Source",
  record_ids: "Record",
};
const ROWS_A_PAGE = 100;

/** @typedef {Record<string, string[]>} Selectors */

/** @param {Texts} place */
export function erasure({ space }) {
  const result = h("div");

  /** @param {Texts} values */
  function look({ everywhere, ...values }) {
    const selectors = Object.fromEntries(Object.keys(given(values)).map((name) => [name, [values[name]]]));
    if (!Object.keys(selectors).length) throw new Error("Fill in at least one field.");
    fill(
      result,
      section(
        "What would go",
        loaded((reload) => preview({ ...selectors, ...(!everywhere && { spaces: [space] }) }, reload)),
      ),
    );
  }

  const fields = Object.entries(SELECTORS).map(([name, label]) => field(label, name));
  const everywhere = checkbox("In every space", "everywhere", { checked: true });
  const selection = form(look, h("div.columns", fields), h("div.buttons", h("button.primary", "Preview"), everywhere));
  selection.oninput = () => fill(result); // a preview that is still loading goes too
  return [
    heading("Erasure", "Remove a person from every branch and revision, down to the disk. You see it all first."),
    h("div.card", selection),
    result,
    section("Earlier erasures", earlier()),
  ];
}

/**
 * @param {Selectors} selectors
 * @param {() => Promise<void>} reload
 */
async function preview(selectors, reload) {
  /**
   * @param {Cursor} cursor
   * @returns {Promise<ErasurePreview>}
   */
  const readPage = (cursor) =>
    request("POST", "/erasures", { ...selectors, dry_run: true, limit: ROWS_A_PAGE, cursor });
  const first = await readPage(null);
  const total = Object.values(first.counts).reduce((sum, count) => sum + count);
  if (!total) return [empty("Nothing is stored under this."), whatStays(first)];
  /** @type {string | null} */
  let about = null;

  /** @param {Row} row */
  function show(row) {
    const isFirst = row.about !== about;
    about = row.about;
    return [isFirst && h("h3", aboutWhom(row.about)), goingRow(row)];
  }

  /** @param {Cursor} cursor */
  async function load(cursor) {
    const { sample, next_cursor } = cursor ? await readPage(cursor) : first;
    return { items: sample, next_cursor, total };
  }

  return [
    h("div.card", h("h3", `This selects ${inWords(first.counts)}.`), groups(first)),
    whatStays(first),
    paged({ load, show, noun: ["row"], none: null }),
    h(
      "div.buttons",
      button("Erase…", () => askToErase(selectors, first, reload), "primary danger"),
    ),
  ];
}

/** @param {string} about */
function aboutWhom(about) {
  return `About ${about || "nobody by name"}`;
}

/** @param {ErasurePreview} found */
function groups({ groups, groups_total }) {
  const rows = groups.map(({ about, rows }) => h("p.count", aboutWhom(about), h("span.soft", counted(rows, "row"))));
  const rest = groups_total - groups.length;
  return h("div.scrolling", { tabIndex: 0 }, rows, rest > 0 && h("p.soft", `And about ${figure(rest)} others.`));
}

/** @param {ErasurePreview} found */
function whatStays({ mentions_left: left, names }) {
  const perhaps = left?.unread_spaces ? ", and perhaps more in spaces too large to count" : "";
  const remains = left && (perhaps || Object.values(left.counts).some(Boolean));
  return [
    names.map(({ space, name, erased }) =>
      warning(`In ${space}, ${name} ${erased ? "is the same entity, and goes too" : "is a related name, and stays"}.`),
    ),
    remains &&
      warning(
        `The name would remain in ${inWords(left.counts)}${perhaps}. To erase those too, give it under “Mentioned as”.`,
      ),
  ];
}

/**
 * The selectors are those of the preview, whatever the form says by now, and the server holds them to its fingerprint.
 * @param {Selectors} selectors
 * @param {ErasurePreview} found
 * @param {() => Promise<void>} reload
 */
function askToErase(selectors, found, reload) {
  async function submit() {
    try {
      const { id } = await request("POST", "/erasures", { ...selectors, fingerprint: found.fingerprint });
      go(href("receipt", { id }));
    } catch (failure) {
      if (!isOutOfDate(failure)) throw failure;
      notify(h("span", "The memory has changed since the preview, so nothing was erased. This is the new preview."));
      await reload();
    }
  }

  const { spaces, ...named } = selectors;
  const labelled = Object.fromEntries(Object.entries(named).map(([name, [value]]) => [SELECTORS[name], value]));
  ask(
    {
      title: `Erase ${[...new Set(Object.values(labelled))].join(", ")}?`,
      confirm: "Erase for good",
      danger: true,
      submit,
    },
    facts({ ...labelled, In: spaces?.[0] ?? "every space" }),
    h("p", `This deletes ${inWords(found.counts)}, and cannot be undone.`),
    groups(found),
  );
}

function earlier() {
  return paged({
    load: (cursor) => request("GET", "/erasures", { cursor }),
    show: (/** @type {Erasure} */ { id, kind, phase, counts, requested_at, requested_by }) =>
      h(
        "article.claim",
        h(
          "div",
          h("p", link(moment(requested_at), "receipt", { id })),
          h("p.soft", dotted(kind, inWords(counts), `by ${requested_by}`)),
        ),
        phase === "succeeded" ? tag("done", "good") : tag("at work", "doubt"),
      ),
    noun: ["erasure"],
    none: empty("Nothing has been erased."),
  });
}
