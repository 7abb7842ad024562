import { part, read } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment } from "../core/time.js";
import { loaded } from "../parts/states.js";
import { facts, heading } from "../parts/text.js";

/** @param {Texts} place */
export function evidence({ id }) {
  async function contents() {
    /** @type {StoredEvidence} */
    const { evidence, user_id, recorded_at } = await read("GET", `/evidence/${part(id)}`);
    const details = {
      Source: evidence.source_id,
      Author: evidence.author,
      "End user": user_id,
      Stored: moment(recorded_at),
    };
    return h("article.card", h("blockquote", evidence.text), facts(details));
  }

  return [heading("Evidence", id), loaded(contents)];
}
