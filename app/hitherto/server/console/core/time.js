// Times, always in UTC. What the user types goes to the server as typed, so it means what it does on the command line.

export const DAY = 86_400_000;

const DATE = /^(-?)(\d{4})(?:-(\d\d)(?:-(\d\d))?)?$/;
const INSTANT = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

/**
 * A day, a month or a year means its start.
 * @param {string} text
 * @returns {number} epoch milliseconds, or NaN
 */
export function parseTime(text) {
  if (text === "now") return Date.now();
  if (text === "today") return Date.now() - (Date.now() % DAY);
  if (INSTANT.test(text)) return Date.parse(text);
  const [, minus, year, month = "01", date = "01"] = DATE.exec(text) ?? [];
  const time = Date.parse(`${minus ? "-00" : ""}${year}-${month}-${date}T00:00:00Z`);
  return year && new Date(time).getUTCDate() === Number(date) ? time : Number.NaN;
}

/**
 * To the millisecond, as a request may give it.
 * @param {number} time
 */
export function exactly(time) {
  return new Date(time).toISOString().replace(/^-00/, "-");
}

/** @param {number} time */
export function day(time) {
  return exactly(time).split("T")[0];
}

/** @param {number} time */
export function moment(time) {
  return `${day(time)} ${exactly(time).split("T")[1].slice(0, 8)} UTC`;
}

/**
 * The day alone, if the time is its start.
 * @param {number} time
 */
export function when(time) {
  return time % DAY === 0 ? day(time) : moment(time);
}

/** @param {Period} period */
export function during({ valid_from, valid_to }) {
  if (valid_from === null) return valid_to === null ? "undated" : `until ${when(valid_to)}`;
  return valid_to === null ? `from ${when(valid_from)}` : `${when(valid_from)} to ${when(valid_to)}`;
}
