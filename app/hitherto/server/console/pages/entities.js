import { read } from "../core/api.js";
import { h } from "../core/dom.js";
import { field } from "../parts/forms.js";
import { suggestions } from "../parts/names.js";
import { paged } from "../parts/paged.js";
import { empty } from "../parts/states.js";
import { entityLink, heading, section } from "../parts/text.js";

export function entities() {
  const name = field("Find a name", "name", { type: "search", placeholder: "Its start will do, even misspelt" });
  const all = paged({
    load: (cursor) => read("GET", "/entities", { cursor }),
    show: (/** @type {StoredEntity} */ { entity }) => entityLink(entity.id),
    noun: ["name"],
    none: empty("No fact has a subject yet."),
    look: "chips",
  });
  return [
    heading("Entities", "The people and things that facts are about."),
    name,
    suggestions(name, h("p.soft", "No name is like that.")),
    section("Browse", all),
  ];
}
