// Every page, in the order of the menu.

import { branch } from "./pages/branch.js";
import { branches } from "./pages/branches.js";
import { conversation, conversations } from "./pages/conversations.js";
import { entities } from "./pages/entities.js";
import { entity } from "./pages/entity.js";
import { erasure } from "./pages/erasure.js";
import { evidence } from "./pages/evidence.js";
import { explain } from "./pages/explain.js";
import { jobs } from "./pages/jobs.js";
import { keys } from "./pages/keys.js";
import { overview } from "./pages/overview.js";
import { receipt } from "./pages/receipt.js";
import { review } from "./pages/review.js";
import { search } from "./pages/search.js";
import { spaces } from "./pages/spaces.js";
import { usage } from "./pages/usage.js";

/**
 * @typedef {object} PageEntry
 * @property {string} title
 * @property {(place: Texts) => Child} show
 * @property {Grant} grant what a key needs to open it
 * @property {string} [under] the entry of the menu that it belongs to, if it has none of its own
 * @property {boolean} [clocks] whether the clocks change what it shows
 * @property {boolean} [allUsers] whether it is closed to a key that acts for one end user
 * @property {boolean} [allSpaces] whether it is closed to a key that is limited to some spaces
 * @property {boolean} [ofTenant] whether it can be opened while there is no space
 */

/** @type {Record<string, PageEntry>} */
export const PAGES = {
  overview: { title: "Overview", show: overview, grant: "read", clocks: true },
  search: { title: "Search", show: search, grant: "read", clocks: true },
  explain: { title: "Explain", show: explain, grant: "read", clocks: true, under: "search" },
  evidence: { title: "Evidence", show: evidence, grant: "read", clocks: true, under: "search" },
  entities: { title: "Entities", show: entities, grant: "read", clocks: true },
  entity: { title: "Entity", show: entity, grant: "read", clocks: true, under: "entities" },
  conversations: { title: "Conversations", show: conversations, grant: "read", clocks: true },
  conversation: { title: "Conversation", show: conversation, grant: "read", clocks: true, under: "conversations" },
  review: { title: "Review", show: review, grant: "read", clocks: true },
  branches: { title: "Branches", show: branches, grant: "read", allUsers: true },
  branch: { title: "Branch", show: branch, grant: "read", allUsers: true, under: "branches" },
  erasure: { title: "Erasure", show: erasure, grant: "admin" },
  receipt: { title: "Receipt", show: receipt, grant: "admin", under: "erasure", ofTenant: true },
  jobs: { title: "Jobs", show: jobs, grant: "read", allUsers: true },
  spaces: { title: "Spaces", show: spaces, grant: "read" },
  keys: { title: "Keys", show: keys, grant: "admin", ofTenant: true },
  usage: { title: "Usage", show: usage, grant: "admin", allSpaces: true, ofTenant: true },
};
