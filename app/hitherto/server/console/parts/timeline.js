// When each claim of a subject was true. Every claim has a row, so no label has to fit into its bar.

import { h } from "../core/dom.js";
import { go, here, hrefWith } from "../core/place.js";
import { DAY, day, during, exactly, moment, parseTime } from "../core/time.js";
import { spaced } from "../core/words.js";
import { claimTags, everHeld, standing } from "./claim.js";
import { validTime } from "./clocks.js";
import { inPages, paged } from "./paged.js";
import { empty } from "./states.js";
import { link } from "./text.js";

const ROWS_A_PAGE = 50;
const MARGIN = 0.06;
const MOST_TICKS = 5;
const MONTHS_BETWEEN_TICKS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12_000, 36_000];

/** @typedef {{start: number, end: number}} Span */

/** @param {Memory[]} memories */
export function timeline(memories) {
  const from = here().from ? parseTime(here().from) : -Infinity;
  const to = here().to ? parseTime(here().to) : Infinity;
  if (!(from < to)) return empty("“From” and “To” have to be dates, and “To” the later one.");
  const shown = memories.filter((memory) => startOf(memory) < to && endOf(memory) > from).sort(inOrder);
  if (!shown.length) return empty("No claim about it was known to hold in this period.");
  const span = spanOf(shown, from, to);
  let predicate = "";

  /** @param {Memory} memory */
  function show(memory) {
    const isFirst = memory.assertion.predicate !== predicate;
    predicate = memory.assertion.predicate;
    return [isFirst && h("h3", spaced(predicate)), row(memory, span)];
  }

  const rows = paged({ load: inPages(shown, ROWS_A_PAGE), show, noun: ["claim"], none: null, look: "lanes" });
  return h("div.card.timeline", axis(span), rows);
}

/** @param {Memory} memory */
function startOf(memory) {
  return memory.assertion.valid_from ?? -Infinity;
}

/** @param {Memory} memory */
function endOf(memory) {
  return memory.assertion.valid_to ?? Infinity;
}

/**
 * @param {Memory} one
 * @param {Memory} other
 */
function inOrder(one, other) {
  return one.assertion.predicate.localeCompare(other.assertion.predicate) || startOf(one) - startOf(other) || 0;
}

/**
 * What the picture covers: the period asked for, and where that is open, the claims' dates and a margin.
 * @param {Memory[]} memories
 * @param {number} from
 * @param {number} to
 * @returns {Span}
 */
function spanOf(memories, from, to) {
  const dates = memories.flatMap((memory) => [startOf(memory), endOf(memory)]);
  if (dates.includes(Infinity) || here().valid_at) dates.push(validTime());
  const times = [from, to, ...dates].filter((time) => Number.isFinite(time) && from <= time && time <= to);
  times.sort((one, other) => one - other);
  const [first, last] = [times[0], times[times.length - 1]];
  const margin = (last - first) * MARGIN || 30 * DAY;
  return { start: Number.isFinite(from) ? from : first - margin, end: Number.isFinite(to) ? to : last + margin };
}

/**
 * @param {number} time
 * @param {Span} span
 */
function percent(time, { start, end }) {
  return Math.min(Math.max((time - start) / (end - start), 0), 1) * 100;
}

/**
 * @param {Memory} memory
 * @param {Span} span
 */
function row(memory, span) {
  const { id, value } = memory.assertion;
  const [left, right] = [percent(startOf(memory), span), percent(endOf(memory), span)];
  const bar = h(`span.bar.${standing(memory)[1]}`, { style: { left: `${left}%`, width: `${right - left}%` } });
  bar.classList.toggle("void", !everHeld(memory));
  bar.classList.toggle("undated", memory.assertion.valid_from === null);
  const isInView = span.start <= validTime() && validTime() <= span.end;
  const marker = isInView && h("span.marker", { style: { left: `${percent(validTime(), span)}%` } });
  const label = h(
    "div",
    h("p", link(value, "explain", { id }), " ", claimTags(memory)),
    h("p.soft", during(memory.assertion)),
  );
  return h("div.lane", label, h("div.track", { ariaHidden: "true" }, bar, marker));
}

/** @param {Span} span */
function axis(span) {
  const marks = ticks(span).map(([time, text]) => h("span", { style: { left: `${percent(time, span)}%` } }, text));
  return h("div.lane", { ariaHidden: "true" }, h("div"), h("div.axis", marks));
}

/**
 * Round months or years, or for a short span, three times within it.
 * @param {Span} span
 * @returns {[time: number, text: string][]}
 */
function ticks({ start, end }) {
  const months = (end - start) / (30.44 * DAY);
  if (months < 2) {
    const times = [1, 3, 5].map((sixths) => start + ((end - start) * sixths) / 6);
    return times.map((time) => [time, end - start > 3 * DAY ? day(time) : moment(time).slice(5, 16)]);
  }
  const step = MONTHS_BETWEEN_TICKS.find((size) => months / size <= MOST_TICKS) ?? 36_000;
  const first = Math.ceil((new Date(start).getUTCFullYear() * 12 + new Date(start).getUTCMonth() + 1) / step) * step;
  const times = Array.from({ length: MOST_TICKS }, (_, index) => new Date(0).setUTCFullYear(0, first + index * step));
  return times.filter((time) => time < end).map((time) => [time, day(time).slice(0, step < 12 ? -3 : -6)]);
}

/**
 * A slider through the moments at which the memory learnt something of these claims.
 * @param {Memory[]} memories as they are known now
 */
export function replay(memories) {
  const times = [...new Set(memories.flatMap((memory) => [memory.recorded_from, memory.recorded_at]))];
  if (times.length < 2) return null;
  times.sort((one, other) => one - other);
  const last = times.length - 1;
  const known = here().known_at ? parseTime(here().known_at) : Infinity;
  const slider = h("input", { id: "replay", type: "range", min: 0, max: last });
  const said = h("span.soft");
  slider.valueAsNumber = Math.max(
    times.findLastIndex((time) => time <= known),
    0,
  );

  function describe() {
    slider.ariaValueText = slider.valueAsNumber === last ? "now" : moment(times[slider.valueAsNumber]);
    said.textContent = slider.ariaValueText;
  }

  slider.oninput = describe;
  slider.onchange = () =>
    go(hrefWith({ known_at: slider.valueAsNumber < last && exactly(times[slider.valueAsNumber]) }));
  describe();
  return h("div.replay", h("label", { htmlFor: "replay" }, "Replay what was known"), slider, said);
}
