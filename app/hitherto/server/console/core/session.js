// Who is signed in, and what they may do. The server decides; this only keeps the console from offering the rest.

import { request } from "./api.js";
import { here } from "./place.js";

/** @type {Whoami} */
export let me = { tenant: "", principal: "", grants: [], spaces: null, user_id: null, key_id: null };

export async function identify() {
  me = await request("GET", "/whoami");
}

export function hasKey() {
  return sessionStorage.getItem("key") !== null;
}

/**
 * The key is kept only if the server knows it.
 * @param {string} key
 */
export async function signIn(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error("That is not a key. Paste it with nothing around it.");
  sessionStorage.setItem("key", key);
  await identify().catch((failure) => {
    sessionStorage.removeItem("key");
    throw failure;
  });
}

/** The page is loaded anew, so that nothing of this tenant is left for the next. */
export function signOut() {
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** @param {Grant} grant */
export function may(grant) {
  return me.grants.includes(grant) || me.grants.includes("admin");
}

/**
 * What was known in the past cannot be changed.
 * @param {Grant} grant
 */
export function mayNow(grant) {
  return may(grant) && !here().known_at;
}

/** @param {{owner: string, user_id?: string | null}} thing */
export function mayChange({ owner, user_id }) {
  const actsForIt = me.user_id === null || me.user_id === user_id;
  return actsForIt && (mayNow("curator") || (mayNow("write") && owner === me.principal));
}
