// Words and numbers in the page's language. The phrases are those of messages/review.toml.
import "./say.js";
import PHRASES from "./phrases.js";

const locale = () => document.documentElement.lang;
export const language = () => (locale().startsWith("pt") ? "pt" : "en");
export const say = (key, values) => sayer(PHRASES[language()])(key, values);

export const number = (value, digits = 0) =>
  value.toLocaleString(locale(), { minimumFractionDigits: digits, maximumFractionDigits: digits });
// Rounded down, so that nothing looks surer than it is.
export const percent = (share) => (share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-6)}%`);

/** A time as the store has it. A finished table that went through a spreadsheet may have it in any form. */
export function moment(time) {
  const date = new Date(time);
  return isNaN(date) ? time : date.toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });
}

/** A code with its name, on one line. */
export const named = ({ code, name }) => (code === null ? say("no_code") : name === code ? code : `${code} ${name}`);

/** Who gave an answer: a person, also in bulk or by a rule, or a language model. */
export const author = ({ decided, reviewer }) => (decided === "person" ? reviewer : say(`decided_${decided}`, { reviewer }));

/** What a bulk action did. */
export function bulkAction({ verb, batch, given, code, name }) {
  const key = { keep: "bulk_keep", merge: "bulk_merge" }[verb] ?? (code === null ? "bulk_each" : "bulk_accept");
  return say(key, { given: batch ?? named(given), code: named({ code, name }) });
}
