// The place in the URL, and calls to the same API that everything else uses.
// The place is in the fragment, which reaches no log. The key is in a header, so no other site can use it.

export function here() {
  const [view, query] = location.hash.slice(2).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view: view || "search" };
}

const given = (fields) => Object.entries(fields).filter(([, value]) => value !== "" && value != null && value !== false);

export function href(view, fields = {}) {
  const { space, branch } = here();
  return `#/${view}?${new URLSearchParams(given({ space, branch, ...fields }))}`;
}

export const refresh = () => dispatchEvent(new Event("hashchange"));

export function go(view, fields) {
  const target = href(view, fields);
  target === location.hash ? refresh() : (location.hash = target);
}

export async function request(method, path, fields = {}, branch = "") {
  const inQuery = method === "GET" || method === "DELETE", key = sessionStorage.getItem("key");
  const headers = { Prefer: "wait=3", ...(key && { Authorization: `Bearer ${key}` }) };
  if (method !== "GET") headers["Idempotency-Key"] = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const query = new URLSearchParams(given({ ...(inQuery && fields), branch }));
  const body = inQuery ? undefined : JSON.stringify(Object.fromEntries(given(fields)));
  const response = await fetch(`/memory/v1${path}?${query}`, { method, headers, body });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), answer, { status: response.status });
  return answer;
}

export const part = encodeURIComponent;

export function call(method, path, fields, branch = here().branch) {
  return request(method, `/spaces/${part(here().space)}${path}`, fields, branch);
}

export async function everyPage(fetchPage, most = Infinity) {
  const items = [];
  let cursor;
  do {
    const page = await fetchPage({ limit: 256, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < most);
  return items;
}
