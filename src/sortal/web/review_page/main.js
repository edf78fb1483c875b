// What each key and button does. Nothing is confirmed before the server has stored it.
import { askMerge, setView } from "./bulk.js";
import { cardView, finishedView, spoken, textOf } from "./card.js";
import { askConflict, showExports, showKeys } from "./dialogs.js";
import { askHistory } from "./history.js";
import { byId, fill } from "./parts.js";
import { ignoreRepeats } from "./repeats.js";
import { askRule } from "./rule.js";
import { findNode } from "./search.js";
import { showFrame, showLists, showProgress } from "./surround.js";
import { about, ask, keepTab, reviewer, tab } from "./tab.js";
import { remember, undo } from "./undo.js";
import { bulkAction, language, named, say } from "./words.js";

const KEYS = {
  enter: "accept", k: "keep", "/": "search", f: "search", n: "none", s: "skip", u: "undo", x: "split", r: "rule",
  l: "learn", e: "export", c: "confident", b: "bulk", m: "merge", o: "others", h: "history", "?": "help",
};
const root = document.documentElement;
let screen; // The server's last answer. It has a `card`, a `set` of cards, or neither.
let struck = new Map(); // The exceptions in the set on show, by card.
let handful = 0;
let unconfirmed; // A decision that was sent but never answered, and so may have been stored.
let busy = false;

const place = (shown) => `${shown?.card?.id}:${shown?.set?.id}:${shown?.set?.version}`;
const here = () => ({ card: screen.card?.id, card_set: screen.set?.id, handful });
const lastDecision = () => tab.steps.findLast((step) => step.kind === "decision");

function show(next, message = "") {
  const moved = place(next) !== place(screen);
  screen = next;
  if (moved) [struck, handful] = [new Map(), 0];
  const { card, set } = screen;
  const view = set ? setView(set, struck, actions) : card ? cardView(card, actions) : finishedView(screen, actions);
  fill(byId("card"), view.content);
  fill(byId("actions"), view.buttons);
  showProgress(screen);
  showLists(screen, actions);
  byId("status").textContent = message;
  byId("spoken").textContent = card ? spoken(card) : byId("text").textContent;
  byId("undo").hidden = !tab.steps.length;
  byId("rule").hidden = !about.can_rule || !lastDecision()?.code || Boolean(set);
  byId("card").focus({ preventScroll: true });
  if (moved) scrollTo(0, 0);
  keepTab();
}

/** Show the screen that follows a change of decisions, and say if that withdrew some learning. */
const showChanged = (next, message) => show(next, next.lesson < screen.lesson ? `${message} ${say("unlearnt")}` : message);

async function decide(chosen, card = screen.card) {
  try {
    const next = await ask("decide", { card: card.id, version: card.version, node: chosen?.node ?? null });
    if (next.stored.reviewer === reviewer()) remember(next.stored);
    unconfirmed = undefined;
    showChanged(next, say("saved", { n: next.stored.rows, code: named(next.stored) }));
  } catch (refusal) {
    if (refusal.status === 0) unconfirmed = [...(unconfirmed ?? []), `${card.id}:${chosen?.code ?? null}`];
    if (refusal.status !== 409) throw refusal;
    const now = await ask("state", {}, { card: card.id });
    const { answer } = now.card;
    const isOwn = answer?.reviewer === reviewer() && unconfirmed?.includes(`${card.id}:${answer.code}`);
    if (!answer) show(now, refusal.message);
    else if (isOwn || (await askConflict(now.card, chosen))) await decide(chosen, now.card);
    else show(await ask("state"), say("kept_theirs", { code: named(answer) }));
  }
}

async function decideSet(verb, node = null) {
  const { id, version } = screen.set;
  try {
    const next = await ask("decide-set", { id, version, verb, node, struck: [...struck.keys()] });
    remember({ ...next.stored, set: id });
    showChanged(next, say("saved_bulk", { n: next.stored.rows, what: bulkAction(next.stored) }));
  } catch (refusal) {
    if (refusal.status !== 409) throw refusal;
    show(await ask("state", {}, { card_set: id }), refusal.message);
  }
}

/** A digit picks a suggestion or, in a set, strikes out one of the handful. */
function pick(number) {
  const exception = screen.set?.handful[number];
  if (exception) {
    if (!struck.delete(exception.id)) struck.set(exception.id, exception);
    return show(screen);
  }
  return screen.card?.suggestions[number] && decide(screen.card.suggestions[number]);
}

async function skip() {
  const { card, set } = screen;
  if (!card && !set) {
    tab.skipped = [];
    tab.steps = tab.steps.filter((step) => step.kind !== "skip");
    return show(await ask("state"));
  }
  (set ? tab.skippedSets : tab.skipped).push((set ?? card).id);
  remember({ kind: set ? "skipSet" : "skip", id: (set ?? card).id });
  show(await ask("state"), say("skipped"));
}

async function withdraw(step) {
  const [next, message] = await undo(step);
  if (step.kind === "learning") show(next, message);
  else showChanged(next, message);
}

async function rule() {
  const { id, code } = lastDecision() ?? {};
  if (!about.can_rule || !code) return;
  const preview = (keyword) => ask("preview-rule", { id, keyword });
  const keyword = await askRule(await preview(null), preview);
  if (!keyword) return;
  const next = await ask("add-rule", { id, keyword });
  remember({ kind: "rule", id: next.stored.id, keyword });
  show(next, say("rule_saved", { keyword }));
}

async function learn() {
  if (!about.can_learn) return;
  byId("status").textContent = say("learning");
  const next = await ask("learn");
  remember({ kind: "learning", id: next.stored.id });
  show(next, say("has_learnt", { n: next.decisions, before: screen.left.cards, after: next.left.cards }));
}

/** Go to a set of cards, by default the largest; or from a set back to single cards. */
async function bulk(id) {
  if (about.kind !== "audit") return;
  tab.inBulk = id !== undefined || !screen.set;
  tab.skippedSets = [];
  const next = await ask("state", {}, { card_set: id });
  show(next, tab.inBulk && !next.set ? say("no_sets") : "");
}

function speak(chosen) {
  root.lang = chosen === "pt" ? "pt-BR" : "en";
  byId("language").lang = chosen === "pt" ? "en" : "pt-BR";
  showFrame();
}

const works = {
  pick, withdraw, skip, rule, learn, bulk,
  accept: () => (screen.set ? screen.set.suggested_rows && decideSet("accept") : pick(0)),
  none: () => screen.card && decide(null),
  undo: () => (tab.steps.length ? withdraw(tab.steps.at(-1)) : show(screen, say("nothing_to_undo"))),
  export: () => showExports(screen),
  help: showKeys,
  keep() {
    const { given } = screen.set ?? screen.card ?? {};
    if (Number.isInteger(given?.node)) return screen.set ? decideSet("keep") : decide(given);
  },
  async search() {
    const { card, set } = screen;
    const chosen = (card || set) && (await findNode(card ? textOf(card) : named(set.given)));
    if (chosen) await (set ? decideSet("recode", chosen.node) : decide(chosen));
  },
  async merge() {
    if (screen.set?.merged_rows && (await askMerge(screen.set))) await decideSet("merge");
  },
  async others() {
    if (screen.set) show(await ask("state", {}, { ...here(), handful: ++handful }));
  },
  async split() {
    const { id, text_count: n } = screen.card ?? {};
    if (!(n > 1)) return;
    const next = await ask("split", { card: id });
    remember({ kind: "split", id });
    show(next, say("was_split", { n }));
  },
  async removeRule({ id, keyword }) {
    const [next, message] = await undo({ kind: "rule", id, keyword });
    remember({ kind: "removal", id, keyword });
    show(next, message);
  },
  async history() {
    const { record, change } = (await askHistory()) ?? {};
    if (change) show(await ask("state", {}, { card: record.card }));
    else if (record) await withdraw(record);
  },
  async confident() {
    if (screen.card || screen.set || !screen.left.confident) return;
    tab.confident = true;
    show(await ask("state"));
  },
  async language() {
    speak((tab.language = language() === "pt" ? "en" : "pt"));
    show(await ask("state", {}, here()));
  },
  theme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
    byId("card").focus({ preventScroll: true });
  },
};

/** One thing at a time: a key pressed before the next card is up would decide a card that nobody has seen. */
const alone = (work) => async (...given) => {
  if (busy) return;
  document.body.dataset.busy = busy = true;
  try {
    byId("error").textContent = "";
    await work(...given);
  } catch (refusal) {
    byId("status").textContent = "";
    byId("error").textContent = refusal.message;
  } finally {
    document.body.dataset.busy = busy = false;
  }
};
const actions = Object.fromEntries(Object.entries(works).map(([name, work]) => [name, alone(work)]));

function onKey(event) {
  const name = event.key.toLowerCase();
  const elsewhere = event.target.closest(name === "enter" ? "button, input, dialog" : "input, dialog");
  // AltGr, which types "/" and "?" on Brazilian keyboards, is reported as Ctrl with Alt.
  const chord = event.metaKey || (event.ctrlKey !== event.altKey && !event.getModifierState("AltGraph"));
  if (name === "enter" && event.target.id === "reviewer") byId("card").focus({ preventScroll: true });
  if (elsewhere || chord || event.defaultPrevented || !(KEYS[name] || /^[1-8]$/.test(name))) return;
  event.preventDefault();
  if (KEYS[name]) actions[KEYS[name]]();
  else actions.pick(name - 1);
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;
speak(tab.language ?? about.language);
byId("reviewer").value = tab.reviewer ?? about.reviewer;
byId("reviewer").addEventListener("input", ({ target }) => {
  tab.reviewer = target.value;
  keepTab();
});
for (const element of document.querySelectorAll("[data-do]")) element.onclick = () => actions[element.dataset.do]();
document.addEventListener("keydown", onKey);
ignoreRepeats();
await alone(async () => show(await ask("state")))();
