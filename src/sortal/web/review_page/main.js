// The page's state and what each key does. Nothing is confirmed before the server has stored it.
import { cardView, finishedView, spoken, textOf } from "./card.js";
import { askConflict, showExports, showKeys } from "./dialogs.js";
import { byId, fill, named } from "./parts.js";
import { ignoreRepeats } from "./repeats.js";
import { askRule } from "./rule.js";
import { findNode } from "./search.js";
import { call, connect } from "./server.js";
import { showFrame, showLists, showProgress } from "./surround.js";
import { language, say } from "./words.js";

const KEYS = {
  enter: "accept", k: "keep", "/": "search", f: "search", n: "none", s: "skip", u: "undo", x: "split",
  r: "rule", l: "learn", e: "export", c: "confident", "?": "help",
};
const root = document.documentElement;
const about = await connect();
// This tab's own skipped cards and steps to undo. They outlast a reload, but not the server.
const kept = JSON.parse(sessionStorage.getItem("tab"));
const tab = kept?.run === about.run ? kept : { run: about.run, skipped: [], steps: [], confident: false };
let state;
let busy = false;

function ask(path, body = {}, card = null) {
  const shown = { card, skipped: tab.skipped, confident: tab.confident, language: language() };
  return call(path, { ...body, tab: shown, reviewer: byId("reviewer").value.trim() || about.reviewer });
}

function show(next, message = "") {
  state = next;
  fill(byId("card"), state.card ? cardView(state.card, about, actions) : finishedView(state, actions));
  showProgress(state);
  showLists(state, actions);
  byId("status").textContent = message;
  byId("spoken").textContent = state.card ? spoken(state.card) : byId("text").textContent;
  byId("undo").hidden = !tab.steps.length;
  byId("rule").hidden = !about.can_rule || !lastDecision()?.code;
  byId("card").focus({ preventScroll: true });
  sessionStorage.setItem("tab", JSON.stringify(tab));
}

const lastDecision = () => tab.steps.findLast((step) => step.kind === "decision");
const forget = (kind, id) => (tab.steps = tab.steps.filter((step) => step.kind !== kind || step.id !== id));
const unskip = (id) => (tab.skipped = tab.skipped.filter((card) => card !== id));

async function decide(chosen, card = state.card) {
  try {
    const next = await ask("decide", { card: card.id, version: card.version, node: chosen?.node ?? null });
    const { id, code, rows } = next.stored;
    tab.steps.push({ kind: "decision", id, code });
    show(next, say("saved", { n: rows, code: named(next.stored) }));
  } catch (refusal) {
    if (refusal.status !== 409) throw refusal;
    const now = await ask("state", {}, card.id);
    const { answer } = now.card;
    if (!answer) show(now, refusal.message);
    else if (await askConflict(now.card, chosen)) await decide(chosen, now.card);
    else show(await ask("state"), say("keptTheirs", { code: named(answer) }));
  }
}

async function withdraw(id) {
  const next = await ask("undo", { id }).catch((refusal) => {
    if (refusal.status !== 409) throw refusal;
  });
  forget("decision", id);
  show(next ?? (await ask("state")), say(next ? "undone" : "changed"));
}

async function removeRule(id) {
  const next = await ask("remove-rule", { id });
  forget("rule", id);
  show(next, say("undone"));
}

async function undo() {
  const step = tab.steps.at(-1);
  if (!step) return show(state, say("nothingToUndo"));
  if (step.kind === "decision") return withdraw(step.id);
  if (step.kind === "rule") return removeRule(step.id);
  forget("skip", step.id);
  unskip(step.id);
  show(await ask("state", {}, step.id), say("undone"));
}

async function skip() {
  if (!state.card) {
    tab.skipped = [];
    tab.steps = tab.steps.filter((step) => step.kind !== "skip");
    return show(await ask("state"));
  }
  tab.skipped.push(state.card.id);
  tab.steps.push({ kind: "skip", id: state.card.id });
  show(await ask("state"), say("skipped"));
}

async function rule() {
  const { id, code } = lastDecision() ?? {};
  if (!about.can_rule || !code) return;
  const preview = (keyword) => ask("preview-rule", { id, keyword });
  const keyword = await askRule(await preview(null), preview);
  if (!keyword) return;
  const next = await ask("add-rule", { id, keyword });
  tab.steps.push({ kind: "rule", id: next.stored.id });
  show(next, say("ruleSaved", { keyword }));
}

async function learn() {
  if (!about.can_learn) return;
  if (!state.decisions) return show(state, say("nothingToLearn"));
  byId("status").textContent = say("learning");
  const next = await ask("learn");
  show(next, say("hasLearnt", { n: next.decisions, before: state.left.cards, after: next.left.cards }));
}

function speak(chosen) {
  root.lang = chosen === "pt" ? "pt-BR" : "en";
  byId("language").lang = chosen === "pt" ? "en" : "pt-BR";
  showFrame(about);
}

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

const pick = (place) => state.card?.suggestions[place] && decide(state.card.suggestions[place]);
const works = {
  pick, undo, withdraw, removeRule, skip, rule, learn,
  accept: () => pick(0),
  keep: () => Number.isInteger(state.card?.given?.node) && decide(state.card.given),
  none: () => state.card && decide(null),
  export: () => showExports(about, state),
  help: showKeys,
  async search() {
    const chosen = state.card && (await findNode(textOf(state.card)));
    if (chosen) await decide(chosen);
  },
  async split() {
    const { id, text_count: n } = state.card ?? {};
    if (n > 1) show(await ask("split", { card: id }), say("wasSplit", { n }));
  },
  async confident() {
    if (state.card || !state.left.confident) return;
    tab.confident = true;
    show(await ask("state"));
  },
  async language() {
    speak((tab.language = language() === "pt" ? "en" : "pt"));
    show(await ask("state", {}, state.card?.id));
  },
  theme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
    byId("card").focus({ preventScroll: true });
  },
};
const actions = Object.fromEntries(Object.entries(works).map(([name, work]) => [name, alone(work)]));
actions.showsConfident = () => tab.confident;

function onKey(event) {
  const name = event.key.toLowerCase();
  const elsewhere = event.target.closest(name === "enter" ? "button, input, dialog" : "input, dialog");
  // AltGr, which types "/" and "?" on Brazilian keyboards, is reported as Ctrl with Alt.
  const chord = event.metaKey || (event.ctrlKey !== event.altKey && !event.getModifierState("AltGraph"));
  if (elsewhere || chord || event.defaultPrevented || !(KEYS[name] || /^[1-4]$/.test(name))) return;
  event.preventDefault();
  if (KEYS[name]) actions[KEYS[name]]();
  else actions.pick(name - 1);
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;
speak(tab.language ?? about.language);
byId("reviewer").value = tab.reviewer ?? about.reviewer;
byId("reviewer").addEventListener("change", ({ target }) => {
  tab.reviewer = target.value;
  show(state);
});
for (const element of document.querySelectorAll("[data-do]")) element.onclick = () => actions[element.dataset.do]();
document.addEventListener("keydown", onKey);
ignoreRepeats();
await alone(async () => show(await ask("state")))();
