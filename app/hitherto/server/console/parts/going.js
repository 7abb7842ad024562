// What a forget or an erasure deletes.

import { dotted, h } from "../core/dom.js";
import { counted, spaced } from "../core/words.js";

/** @type {Record<string, [one: string, many?: string]>} */
const NOUNS = {
  claims: ["claim"],
  evidence: ["item of evidence", "items of evidence"],
  records: ["version of a record", "versions of records"],
  outcomes: ["outcome"],
  corrections: ["correction"],
  proposals: ["proposal"],
  names: ["name"],
  pin_reasons: ["reason for a pin", "reasons for pins"],
  staged_lines: ["line of an import", "lines of imports"],
  spaces: ["space"],
};

/** @param {Counts} counts */
export function inWords(counts) {
  const present = Object.entries(counts).filter(([, count]) => count > 0);
  return present.map(([name, count]) => counted(count, ...(NOUNS[name] ?? [name, name]))).join(", ") || "nothing";
}

/** @param {Row} row */
export function goingRow({ space, kind, id, text }) {
  return h(
    "article",
    h("p.verbatim", text),
    h("p.soft", dotted(kind === "assertion" ? "claim" : spaced(kind), id, `in ${space}`)),
  );
}
