// How far an erasure has come, and in the end its receipt.

import { part, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment } from "../core/time.js";
import { button } from "../parts/forms.js";
import { inWords } from "../parts/going.js";
import { loaded, progressBar } from "../parts/states.js";
import { facts, heading } from "../parts/text.js";

const LOOK_AGAIN_AFTER = 700;
const PROMISES = {
  erased: "The rows are deleted from every branch and revision.",
  scrubbed: "The rows are deleted, and their bytes are gone from table and index files.",
  wal_cleared: "The rows are deleted, and their bytes are gone from tables, indexes and the write-ahead log.",
};

/** @param {Texts} place */
export function receipt({ id }) {
  const region = loaded(async (reload) => {
    /** @type {Erasure} */
    const erasure = await request("GET", `/erasures/${part(id)}`);
    const isDone = erasure.phase === "succeeded";
    if (!isDone) setTimeout(() => region.isConnected && reload(), LOOK_AGAIN_AFTER);
    return h(
      "div.card",
      isDone ? h("h3", "Erased") : [h("h3", "Erasing…"), progressBar(erasure.progress)],
      details(erasure),
      isDone &&
        h(
          "div.buttons",
          button("Print", () => print()),
        ),
    );
  });
  return [heading("Receipt", "It names nobody, so it can be kept."), region];
}

/** @param {Erasure} erasure */
function details({ id, level, verified, counts, requested_at, requested_by, finished_at, note }) {
  return facts({
    Removed: inWords(counts),
    Level: level && [h("code", level), ` ${PROMISES[level]}`],
    Verified: verified ? "yes" : "not yet",
    Requested: `${moment(requested_at)}, by ${requested_by}`,
    Finished: finished_at && moment(finished_at),
    Note: note,
    Id: h("code", id),
  });
}
