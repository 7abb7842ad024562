// What the tenant has used, day by day.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, hrefWith } from "../core/place.js";
import { day } from "../core/time.js";
import { figure, spaced } from "../core/words.js";
import { form, timeField } from "../parts/forms.js";
import { empty, loaded } from "../parts/states.js";
import { heading, section } from "../parts/text.js";

const UNITS = ["B", "kB", "MB", "GB", "TB"];

/** @param {Texts} place */
export function usage({ from, to }) {
  const period = form(
    (values) => go(hrefWith(values)),
    timeField("From", "from", { value: from }),
    timeField("To", "to", { value: to }),
    h("button", "Show"),
  );
  period.className = "filters";
  return [
    heading("Usage", "Of all the tenant’s spaces, by day in UTC. By default the last 30 days."),
    period,
    loaded(async () => report((await request("GET", "/usage", { from, to })).items)),
  ];
}

/** @param {DayOfUsage[]} days */
function report(days) {
  if (!days.length) return empty("Nothing was counted on these days.");
  const last = days[days.length - 1];
  /** @type {Map<string, number>} */
  const byAction = new Map();
  for (const [action, count] of days.flatMap((one) => Object.entries(one.requests))) {
    byAction.set(action, (byAction.get(action) ?? 0) + count);
  }
  const totals = [
    [figure(sum(days.map(requestsOf))), "requests"],
    [figure(sum(days.map((one) => one.model_tokens))), "model tokens"],
    [figure(last.items), `items on ${day(last.day)}`],
    [size(last.bytes), "stored then"],
  ];
  const actions = [...byAction]
    .sort((one, other) => other[1] - one[1])
    .map(([action, count]) => h("p.count", spaced(action), h("span.soft", figure(count))));
  return [
    h(
      "div.figures",
      totals.map(([value, name]) => h("div.card", h("b", value), h("span.soft", name))),
    ),
    h("div.with-aside", section("By day", table(days)), section("By action", h("div.rows", actions))),
  ];
}

/** @param {DayOfUsage[]} days */
function table(days) {
  const busiest = Math.max(1, ...days.map(requestsOf));
  const head = ["Day", "Requests", "Items", "Stored", "Tokens"].map((name) => h("th", { scope: "col" }, name));
  const rows = [...days].reverse().map((one) => {
    const share = `${(100 * requestsOf(one)) / busiest}%`;
    return h(
      "tr",
      h("th", { scope: "row" }, day(one.day)),
      h("td.share", { style: { backgroundSize: `${share} 60%` } }, figure(requestsOf(one))),
      [figure(one.items), size(one.bytes), figure(one.model_tokens)].map((text) => h("td", text)),
    );
  });
  return h("div.card.table", h("table", h("thead", h("tr", head)), h("tbody", rows)));
}

/** @param {DayOfUsage} one */
function requestsOf(one) {
  return sum(Object.values(one.requests));
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), UNITS.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${UNITS[power]}`;
}
