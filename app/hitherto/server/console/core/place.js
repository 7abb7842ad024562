// Where the user is. It is all in the URL's fragment, so a view can be shared, and none of it reaches a log.

/** These follow every link: which memory is looked at, and both clocks. */
const CARRIED = ["space", "branch", "user_id", "all_users", "valid_at", "known_at"];

/** @returns {Texts} */
export function here() {
  const [page, query] = location.hash.slice(2).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), page: page || "overview" };
}

/**
 * The fields that have a value.
 * @param {Fields} fields
 */
export function given(fields) {
  const isGiven = (/** @type {unknown} */ value) => value !== "" && (value ?? null) !== null;
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => isGiven(value)));
}

/** @param {Fields} fields */
export function queryOf(fields) {
  const entries = Object.entries(given(fields)).filter(([, value]) => value !== false);
  return new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
}

/**
 * @param {string} page
 * @param {Fields} fields
 */
export function href(page, fields = {}) {
  const place = here();
  const carried = Object.fromEntries(CARRIED.map((name) => [name, place[name]]));
  return `#/${page}?${queryOf({ ...carried, ...fields })}`;
}

/**
 * The address of this page, with some of its fields changed.
 * @param {Fields} changes
 */
export function hrefWith(changes) {
  const { page, ...fields } = here();
  return href(page, { ...fields, ...changes });
}

/**
 * The first page of a space, with nothing carried over from another.
 * @param {string} space
 */
export function spaceHref(space) {
  return `#/overview?${queryOf({ space })}`;
}

/** @param {string} address */
export function go(address) {
  if (address === location.hash) refresh();
  else location.hash = address;
}

export function refresh() {
  dispatchEvent(new Event("hashchange"));
}

/**
 * Go on from a page whose subject is gone, so that Back does not return to it.
 * @param {string} address
 */
export function leaveFor(address) {
  history.replaceState(null, "", address);
  refresh();
}
