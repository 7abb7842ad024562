// One entity: its names, its timeline and its links.

import { ApiError, call, part, read, readMemories } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { here, refresh } from "../core/place.js";
import { addButton } from "../parts/changes.js";
import { clockFields, filters } from "../parts/clocks.js";
import { ask, button, field, timeField } from "../parts/forms.js";
import { linksPicture } from "../parts/links.js";
import { alikePairs, mayRegroup, pairCard, suggestions } from "../parts/names.js";
import { empty, loaded, notifyOf } from "../parts/states.js";
import { heading, section } from "../parts/text.js";
import { replay, timeline } from "../parts/timeline.js";

/** @param {Texts} place */
export function entity({ name, from, to }) {
  const title = h("div", heading(name, null));
  const period = [
    timeField("From", "from", { id: "from", value: from }),
    timeField("To", "to", { id: "to", value: to }),
  ];

  async function contents() {
    const found = await resolve(name);
    if (!found) return unknown(name);
    const { id } = found.entity;
    fill(title, names(found));
    return [
      section(
        "Timeline",
        loaded(() => history(id)),
      ),
      section(
        "Links",
        loaded(() => linksPicture(id)),
      ),
      loaded(async () => {
        const pairs = await alikePairs(id);
        return (
          pairs.length > 0 &&
          section(
            "Perhaps the same",
            pairs.map((pair) => pairCard(pair, refresh)),
          )
        );
      }),
    ];
  }

  return [title, filters("Show", clockFields(), period), loaded(contents)];
}

/**
 * @param {string} name
 * @returns {Promise<Resolution | null>}
 */
function resolve(name) {
  return read("GET", `/entities/${part(name)}`).catch((failure) => {
    if (failure instanceof ApiError && failure.code === "MemoryNotFound" && failure.field === "id") return null;
    throw failure;
  });
}

/** @param {string} name */
function unknown(name) {
  const other = field("Find a name", "name", { type: "search", value: name });
  const said = here().known_at ? "Nothing had this name at that time." : "Nothing has exactly this name.";
  return [empty(said), other, suggestions(other, h("p.soft", "No name is like that."))];
}

/** @param {Resolution} found */
function names({ entity, names }) {
  const others = names.filter((other) => other !== entity.name);
  const lead = [
    entity.type !== "concept" && `${entity.type}. `,
    others.length > 0 && `Also called ${others.join(", ")}.`,
  ];
  const alias = mayRegroup(entity) && button("Add a name", () => askForAlias(entity));
  return heading(entity.name, lead, [alias, addButton({ subject: entity.id, visibility: entity.visibility })]);
}

/** @param {Entity} entity */
function askForAlias({ id, name }) {
  /** @param {Texts} values */
  async function submit({ alias }) {
    notifyOf(await call("POST", "/aliases", { subject: id, aliases: [alias], user_id: here().user_id }), "Added.");
    refresh();
  }

  const effect = h("p.soft", "What is stored under either name becomes one history.");
  ask(
    { title: `Another name for ${name}`, confirm: "Add", submit },
    field("Name", "alias", { required: true }),
    effect,
  );
}

/** @param {string} subject */
async function history(subject) {
  const [now, then] = await Promise.all([
    readMemories({ subject, known_at: "" }),
    here().known_at ? readMemories({ subject }) : null,
  ]);
  if (!now.items.length) return empty("No fact is about it. It is only named by others.");
  return [replay(now.items), timeline((then ?? now).items)];
}
