// What this tab shows and remembers. Its skipped cards and its steps to undo outlast a reload, but not the server.
import { byId } from "./parts.js";
import { call, connect } from "./server.js";
import { language } from "./words.js";

export const about = await connect();
const kept = JSON.parse(sessionStorage.getItem("tab"));
const fresh = { run: about.run, skipped: [], skippedSets: [], steps: [], confident: false, inBulk: false };
export const tab = kept?.run === about.run ? kept : fresh;

export const keepTab = () => sessionStorage.setItem("tab", JSON.stringify(tab));
export const reviewer = () => byId("reviewer").value.trim() || about.reviewer;

/** Call the server. Most calls give the next screen; `wanted` may name a `card`, or a `card_set` and its `handful`. */
export function ask(path, body = {}, wanted = {}) {
  const { skipped, skippedSets: skipped_sets, confident, inBulk: in_bulk } = tab;
  const shown = { skipped, skipped_sets, confident, in_bulk, language: language(), ...wanted };
  return call(path, { ...body, tab: shown, reviewer: reviewer() });
}
