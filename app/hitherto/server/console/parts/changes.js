// Changing memory where it is seen: adding, replacing, ending, retracting, restoring and forgetting a claim.

import { call, readMemory } from "../core/api.js";
import { h } from "../core/dom.js";
import { here, href, leaveFor, refresh } from "../core/place.js";
import { mayChange, mayNow, me } from "../core/session.js";
import { exactly } from "../core/time.js";
import { counted } from "../core/words.js";
import { everHeld, UNNAMED } from "./claim.js";
import { ask, button, choice, field, timeField } from "./forms.js";
import { goingRow } from "./going.js";
import { notifyOf, warning } from "./states.js";

/** @type {[string, string][]} */
const READERS = [
  ["private", "Only me, and admins"],
  ["team", "The whole team"],
];

/** @param {{subject?: string, visibility?: string}} start what the dialog is filled in with */
export function addButton({ subject = "", visibility = "private" } = {}) {
  const { user_id } = here();

  /** @param {Texts} values */
  async function submit(values) {
    const receipt = await call("POST", "/remember", { ...values, user_id });
    notifyOf(receipt, "Added.", h("a", { href: href("explain", { id: receipt.result.memory_id }) }, "Open it"));
    refresh();
  }

  const open = () =>
    ask(
      { title: user_id ? `Add a fact for ${user_id}` : "Add a fact", confirm: "Add", submit },
      field("Statement", "text", { required: true, placeholder: "Production deploys with Terraform." }),
      h("p.soft", "The statement is enough. With the rest, it takes its place on a timeline."),
      h(
        "div.columns",
        field("Subject", "subject", { value: subject }),
        field("Predicate", "predicate"),
        field("Value", "value"),
      ),
      h("div.columns", timeField("True from", "valid_from"), timeField("True until", "valid_to")),
      choice("Who can read it", "visibility", READERS, { value: visibility }),
    );
  return mayNow("write") && button("Add a fact", open, "primary");
}

/**
 * The buttons for what the key may do to a claim.
 * @param {Memory} memory
 */
export function claimButtons(memory) {
  if (!mayChange(memory)) return null;
  const goesOn = everHeld(memory) && (memory.assertion.valid_to ?? Infinity) > Date.now();
  const wasCorrected = (memory.explicit_disposition?.lifecycle ?? "active") !== "active" || laterStart(memory);
  return h(
    "div.buttons",
    everHeld(memory) && mayNow("write") && button("Replace", () => askToReplace(memory)),
    goesOn && button("End", () => askToEnd(memory)),
    memory.lifecycle !== "retracted" && button("Retract", () => askToRetract(memory)),
    wasCorrected && button("Restore", () => askToRestore(memory)),
    button("Forget", () => askToForget(memory), "danger"),
  );
}

/**
 * The start that a correction gave the claim. Another correction that makes it active has to give it again.
 * @param {Memory} memory
 */
export function laterStart({ assertion: { valid_from }, asserted_valid_from }) {
  return valid_from !== null && valid_from !== asserted_valid_from ? exactly(valid_from) : null;
}

/**
 * @param {Memory} memory as it was shown; the server refuses if it has changed since
 * @param {Fields} fields
 * @returns {Promise<Receipt>}
 */
export function correct({ assertion: { id }, revision, user_id }, fields) {
  return call("POST", "/corrections", { id, user_id, expected_revision: revision, ...fields });
}

/**
 * @param {string} id
 * @param {Fields} correction that which undoes a change
 */
function undoButton(id, correction) {
  return button("Undo", async () => {
    notifyOf(await correct(await readMemory(id), { reason: "Undone in the console.", ...correction }), "Undone.");
    refresh();
  });
}

/**
 * Correct a claim, and offer to put it back as it was.
 * @param {Memory} memory
 * @param {Fields} fields
 * @param {string} done
 */
async function correctWithUndo(memory, fields, done) {
  const { id, valid_to } = memory.assertion;
  const lifecycle = memory.explicit_disposition?.lifecycle ?? "active";
  const ended_at = lifecycle === "superseded" && everHeld(memory) && valid_to !== null ? exactly(valid_to) : null;
  const undo = undoButton(id, { lifecycle, ended_at, started_at: laterStart(memory) });
  notifyOf(await correct(memory, fields), done, undo);
  refresh();
}

/** @param {Memory} memory */
function quoted(memory) {
  return h("blockquote", memory.assertion.statement);
}

export function reasonField(required = true) {
  return field(required ? "Reason" : "Reason, if you like", "reason", { required });
}

/** @param {Memory} memory */
function askToReplace(memory) {
  const { id, subject, predicate, kind, scope, visibility } = memory.assertion;
  const isAnothersOwn = visibility === "private" && memory.owner !== me.principal;

  /** @param {Texts} values */
  async function submit(values) {
    const alike = { subject, predicate, kind, scope, visibility, user_id: memory.user_id };
    const receipt = await call("POST", "/remember", { ...alike, ...values, replaces: [id] });
    notifyOf(receipt, "Replaced.", undoButton(receipt.result.memory_id, { lifecycle: "retracted" }));
    refresh();
  }

  ask(
    { title: "Replace this fact", confirm: "Replace", submit },
    quoted(memory),
    h("p.soft", "It ends where the new one starts, and its past is kept."),
    field("New statement", "text", { required: true }),
    predicate !== UNNAMED && field("New value", "value", { required: true }),
    timeField("True from", "valid_from", { placeholder: "now" }),
    isAnothersOwn && [
      warning(
        `This fact is private to ${memory.owner}. The new one is yours, so they can read it only if the team can.`,
      ),
      choice("Who can read it", "visibility", READERS),
    ],
  );
}

/** @param {Memory} memory */
function askToEnd(memory) {
  /** @param {Texts} values */
  const submit = (values) => correctWithUndo(memory, { ...values, lifecycle: "superseded" }, "Ended.");
  ask(
    { title: "End this fact", confirm: "End", submit },
    quoted(memory),
    h("p.soft", "It was true, and no longer is. Its past is kept."),
    timeField("True until", "ended_at", { value: "now", required: true }),
    reasonField(),
  );
}

/** @param {Memory} memory */
function askToRetract(memory) {
  /** @param {Texts} values */
  const submit = (values) => correctWithUndo(memory, { ...values, lifecycle: "retracted" }, "Retracted.");
  const effect = h("p.soft", "It was never true. Whatever it replaced stands again. You can undo this.");
  ask({ title: "Retract this fact", confirm: "Retract", submit }, quoted(memory), effect, reasonField());
}

/** @param {Memory} memory */
function askToRestore(memory) {
  /** @param {Texts} values */
  const submit = (values) => correctWithUndo(memory, { ...values, lifecycle: "active" }, "Restored.");
  const effect = h("p.soft", "It gets its own dates back. A later value can still replace it.");
  ask({ title: "Restore this fact", confirm: "Restore", submit }, quoted(memory), effect, reasonField());
}

/** @param {Memory} memory */
async function askToForget({ assertion: { id }, user_id }) {
  const selection = { assertion_ids: [id], user_id };
  /** @type {ForgetPreview} */
  const { items, fingerprint } = await call("POST", "/forget/preview", selection);

  async function submit() {
    const receipt = await call("POST", "/forget", { ...selection, fingerprint });
    leaveFor(href("overview"));
    notifyOf(receipt, "Forgotten.");
  }

  ask(
    { title: "Forget this fact", confirm: "Forget for good", danger: true, submit },
    h("p", `This deletes ${counted(items.length, "row")} from every branch and revision, and cannot be undone.`),
    h("div.rows", items.map(goingRow)),
    !items.some((row) => row.kind === "evidence") && h("p.soft", "Its evidence stays. An erasure removes that too."),
  );
}
