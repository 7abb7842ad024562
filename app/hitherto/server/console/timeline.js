import { call, everyPage, here, href } from "./api.js";
import { day, empty, field, fill, filters, h, moment, tag, validity } from "./dom.js";

const MOST_CLAIMS = 20000, MOST_BARS = 200, MOST_LANES = 12;
const SIGNS = { active: "", superseded: "→ ", disputed: "? ", retracted: "✕ " };

const load = (subject, known_at) =>
  everyPage((page) => call("GET", "/memories", { subject, known_at, include_history: true, ...page }), MOST_CLAIMS);

function span(memories, from, to) {
  const times = memories.flatMap(({ assertion }) => [assertion.valid_from, assertion.valid_to]).filter((time) => time !== null);
  const first = Math.min(...times, Date.now()), last = times.length ? Math.max(...times) : first;
  const margin = Math.max((last - first) / 4, 864e5);
  return [from ? Date.parse(from) : first - margin / 5, to ? Date.parse(to) : last + margin];
}

function track(predicate, memories, [start, end]) {
  const place = (time) => (100 * (Math.min(Math.max(time, start), end) - start)) / (end - start);
  const bars = memories
    .map((memory) => ({ memory, from: memory.assertion.valid_from ?? -Infinity, to: memory.assertion.valid_to ?? Infinity }))
    .filter(({ from, to }) => from < end && to > start)
    .sort((a, b) => a.from - b.from);
  const lanes = [];
  let hidden = Math.max(bars.length - MOST_BARS, 0);
  for (const { memory: { assertion: claim, lifecycle }, from, to } of bars.slice(hidden)) {
    let lane = lanes.find((lane) => lane.end <= from);
    if (!lane && lanes.length < MOST_LANES) lanes.push((lane = { bars: [] }));
    if (!lane) { hidden++; continue; }
    const title = `${claim.value}: ${lifecycle}, ${validity(claim)}`;
    const style = { left: `${place(from)}%`, width: `${place(to) - place(from)}%` };
    lane.end = to;
    lane.bars.push(h(`a.bar.${lifecycle}`, { href: href("explain", { id: claim.id }), title, ariaLabel: title, style }, SIGNS[lifecycle] + claim.value));
  }
  const more = hidden > 0 && h("p.soft", `${hidden} more are not drawn. Narrow the dates to see them.`);
  return h("div.track", h("b", predicate), h("div", lanes.map((lane) => h("div.lane", lane.bars)), more));
}

function chart(memories, range) {
  const ticks = [0, 20, 40, 60, 80].map((at) => h("span", { style: { left: `${at}%` } }, day(range[0] + ((range[1] - range[0]) * at) / 100)));
  const predicates = [...Map.groupBy(memories, (memory) => memory.assertion.predicate)].sort(([a], [b]) => a.localeCompare(b));
  return [predicates.map(([name, some]) => track(name, some, range)), h("div.track", h("span"), h("div.axis", ticks))];
}

async function suggestions() {
  const { items } = await call("GET", "/memories", { limit: 256, include_history: true });
  const subjects = [...new Set(items.map((memory) => memory.assertion.subject))].slice(0, 24);
  const links = subjects.map((subject) => h("a", { href: href("timeline", { subject }) }, subject));
  return [empty(links.length ? "Name a subject, or pick one." : "There are no claims yet. Store one with hitherto remember."), h("p.row", links)];
}

export async function timeline({ subject, from, to, known_at }) {
  const controls = filters("timeline", "Show", field("Subject", "subject", { wide: true }), field("From", "from", { type: "date" }), field("To", "to", { type: "date" }));
  const latest = subject ? await load(subject) : [];
  if (!latest.length) return [controls, subject && h("p", "Nothing is known of this subject."), await suggestions()];
  const range = span(latest, from, to), board = h("section.card"), label = h("output");
  if (range[0] >= range[1]) return [controls, empty("“From” must be before “To”.")];
  const stops = [...new Set(latest.flatMap((memory) => [memory.recorded_from, memory.recorded_at]))].sort((a, b) => a - b);
  const start = known_at ? Math.max(stops.findLastIndex((time) => time <= known_at), 0) : stops.length - 1;
  const slider = h("input", { type: "range", min: 0, max: stops.length - 1, value: start });

  async function replay() {
    const step = slider.value, time = step < stops.length - 1 ? stops[step] : undefined;
    label.textContent = slider.ariaValueText = time ? `on ${moment(time)} (step ${+step + 1} of ${stops.length})` : "now";
    const memories = time ? await load(subject, time).catch((failure) => failure) : latest;
    if (step !== slider.value) return;
    fill(board, memories instanceof Error ? h("p.error", memories.message) : chart(memories, range));
    if (slider.isConnected) history.replaceState(null, "", href("timeline", { ...here(), view: "", known_at: time }));
  }

  let waiting;
  slider.oninput = () => { clearTimeout(waiting); waiting = setTimeout(replay, 60); };
  await replay();
  const cut = latest.length >= MOST_CLAIMS && h("p.error", `Only the first ${latest.length} claims are loaded.`);
  return [controls, h("label", h("span", "As known ", label), slider), cut, board, h("p", Object.keys(SIGNS).map(tag))];
}
