// The steps that this tab has taken, and how each kind is undone.
import { ask, tab } from "./tab.js";
import { bulkAction, named, say } from "./words.js";

const without = (list, id) => list.filter((other) => other !== id);

// For each kind of step: undo it, and give the next screen and a message that says what was undone.
const UNDO = {
  decision: async (step) => [await ask("undo", { id: step.id }), say("undid_decision", { text: step.text, code: named(step) })],
  bulk: async (step) => [
    await ask("undo-set", { id: step.id }, { card_set: step.set }),
    say("undid_bulk", { n: step.rows, what: bulkAction(step) }),
  ],
  rule: async (step) => [await ask("remove-rule", { id: step.id }), say("undid_rule", step)],
  removal: async (step) => [await ask("restore-rule", { id: step.id }), say("undid_removal", step)],
  learning: async ({ id }) => [await ask("undo-learning", { id }), say("undid_learning")],
  split: async ({ id }) => [await ask("undo-split", { card: id }), say("undid_split")],
  async skip({ id }) {
    tab.skipped = without(tab.skipped, id);
    return [await ask("state", {}, { card: id }), say("undid_skip")];
  },
  async skipSet({ id }) {
    tab.skippedSets = without(tab.skippedSets, id);
    return [await ask("state", {}, { card_set: id }), say("undid_skip")];
  },
};

function forget({ kind, id }) {
  tab.steps = tab.steps.filter((step) => step.kind !== kind || step.id !== id);
}

export function remember(step) {
  forget(step);
  tab.steps.push(step);
}

/** Undo a step, or a record from a list of decisions. Gives the next screen and a message. */
export async function undo(step) {
  const outcome = await UNDO[step.kind](step).catch(async (refusal) => {
    if (refusal.status !== 409) throw refusal;
    return [await ask("state"), refusal.message];
  });
  forget(step);
  return outcome;
}
