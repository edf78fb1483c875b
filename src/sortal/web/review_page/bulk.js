// A set of cards to decide at once: a pair of classes, or a bad batch.
import { sizeTags } from "./card.js";
import { button, dialog, h, key, node } from "./parts.js";
import { named, number, say } from "./words.js";

export const setTitle = ({ batch, given, suggested }) => batch ?? `${named(given)} → ${named(suggested)}`;

/** `struck` holds the exceptions, by card. They may come from earlier handfuls too. */
export function setView(set, struck, actions) {
  const labelled = (heading, label) => h("div.boxed", null, h("h3", null, heading), node(label));
  const left = [...struck.values()].filter((card) => !set.batch || card.suggestion).reduce((sum, card) => sum + card.rows, 0);
  const content = [
    h("div.item", null,
      h("p.tags", null, sizeTags(set), h("span.tag", null, say("cards", { n: set.cards })),
        struck.size > 0 && h("span.tag.warn", { id: "struck" }, say("struck", { n: struck.size }))),
      h("h2.long", { id: "text", dir: "auto" }, set.batch ? `${say("batch")}: ${set.batch}` : say("pair")),
      h("div.pair", null, labelled(say("given"), set.given), set.suggested && labelled(say("suggestion"), set.suggested)),
    ),
    h("div.choices", null,
      h("h3", null, say("handful")),
      set.handful.map((card, place) => example(card, place, set, struck.has(card.id), actions)),
      set.cards > set.handful.length && button(say("others"), "O", actions.others, ".link"),
    ),
  ];
  const buttons = [
    set.suggested_rows > 0 && button(say("accept_all", { n: set.suggested_rows - left }), "Enter", actions.accept, ".primary"),
    set.given.node !== null && button(say("keep_all"), "K", actions.keep),
    set.merged_rows > 0 && button(say("merge"), "M", actions.merge),
    button(say("recode"), "/", actions.search),
    button(say("skip"), "S", actions.skip),
  ];
  return { content, buttons };
}

function example({ text, rows, cells, suggestion }, place, set, isStruck, actions) {
  const attributes = { onclick: () => actions.pick(place), "aria-pressed": String(isStruck), "aria-keyshortcuts": place + 1 };
  return h("button.choice.example", attributes,
    key(String(place + 1)),
    h("span.node", { dir: "auto" },
      h("span", null, text || say("no_text")),
      cells.length > 0 && [" ", h("small.faint", null, cells.join(" · "))],
      set.batch && h("small.leads", null, `→ ${named(suggestion ?? { code: null })}`)),
    h("small", null, `× ${number(rows)}`),
  );
}

/** A merge reaches far beyond the set, so it is asked about. Resolves to true if it is to go ahead. */
export function askMerge({ given, suggested, merged_rows: n }) {
  return dialog(say("merge"), (close) => [
    h("p", null, say("merge_question", { given: named(given), code: named(suggested), n })),
    h("footer", null, button(say("merge"), "Enter", () => close(true), ".primary"), button(say("close"), "Esc", () => close())),
  ]);
}
