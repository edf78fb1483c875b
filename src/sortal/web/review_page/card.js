// The card, and what stands in its place when the queue is empty. Each view is its `content` and its `buttons`.
import { button, h, key, marked, meter, node } from "./parts.js";
import { about, tab } from "./tab.js";
import { author, moment, named, number, percent, say } from "./words.js";

const LONG_TEXT = 140;

export const textOf = (card) => card.pieces.map(([text]) => text).join("").trim() || say("no_text");

export function cardView(card, actions) {
  const { given, suggestions, answer, similar, set } = card;
  const content = [
    item(card),
    h("div.choices", null,
      answer && h("p.notice", null,
        say("standing", { reviewer: author(answer), time: moment(answer.time), code: named(answer) }),
        answer.note && h("q", null, answer.note)),
      given && [h("h3", null, say("given")), givenLabel(card, actions)],
      h("h3", null, say("suggestions")),
      suggestions.map((suggestion, place) => choice(suggestion, place, actions)),
      !suggestions.length && h("p.faint", null, say("no_suggestion")),
      set && button(say("see_set", { n: set.rows }), null, () => actions.bulk(set.id), ".link"),
    ),
    similar.length > 0 && h("div.similar", null, h("h3", null, say("similar")), h("ul", null, similar.map(similarRow))),
  ];
  const buttons = [
    suggestions.length > 0 && button(say("accept"), "Enter", actions.accept, ".primary"),
    button(say("search"), "/", actions.search),
    button(say("none"), "N", actions.none),
    button(say("skip"), "S", actions.skip),
    card.text_count > 1 && button(say("split"), "X", actions.split),
  ];
  return { content, buttons };
}

/** What a screen reader says when a card comes up. */
export function spoken(card) {
  const offers = card.suggestions.map((s, place) => `${place + 1}: ${s.name} ${s.confidence ? percent(s.confidence) : ""}`);
  const given = card.given && `${say("given")}: ${card.given.name}`;
  return [textOf(card), say("n_rows", { n: card.rows }), given, ...offers].filter(Boolean).join(". ");
}

export function finishedView({ left }, actions) {
  const content = h("div.finished", null,
    !left.skipped && h("span.tick", { "aria-hidden": "true" }, "✓"),
    h("h2", { id: "text" }, say(left.skipped ? "only_skipped" : "finished")),
    h("p.faint", null, say("all_saved")),
  );
  const buttons = [
    left.skipped > 0 && button(say("see_skipped", { n: left.skipped }), "S", actions.skip, ".primary"),
    button(say("export"), "E", actions.export, left.skipped ? "" : ".primary"),
    left.confident > 0 && !tab.confident && button(say("see_confident", { n: left.confident }), "C", actions.confident),
  ];
  return { content, buttons };
}

/** The rows and the money of a card or a set. */
export const sizeTags = ({ rows, amount }) => [
  h("span.tag.good", null, say("n_rows", { n: rows })),
  amount !== null && h("span.tag.good", null, `${about.money}: ${number(amount, 2)}`),
];

function item(card) {
  const text = textOf(card);
  const others = card.texts.slice(1);
  const unlisted = card.text_count - card.texts.length;
  return h("div.item", null,
    h("p.tags", null,
      sizeTags(card),
      others.length > 0 && h("span.tag", null, say("texts", { n: card.text_count })),
      card.wrong !== null && h("span.tag.warn", null, say("wrong", { chance: percent(card.wrong) })),
    ),
    h(text.length > LONG_TEXT ? "h2.long" : "h2", { id: "text", dir: "auto" },
      text === say("no_text") ? text : marked(card.pieces, true)),
    others.length > 0 && h("ul.texts.scroll", { "aria-label": say("other_texts") },
      others.map(({ text, rows }) => h("li", null, `${text} × ${number(rows)}`)),
      unlisted > 0 && h("li", null, say("more", { n: unlisted })),
    ),
    card.cells.length > 0 && h("ul.cells", { "aria-label": say("other_cells") },
      card.rows > 1 && h("li.faint", null, `${say("first_row")}:`),
      card.cells.map(([heading, cell]) => h("li", null, h("small", null, heading), " ", cell))),
    card.reason && h("p.faint", { id: "reason" }, card.reason),
  );
}

function givenLabel({ given, rows }, actions) {
  const known = given.node !== null;
  return h("button.choice", { id: "given", onclick: () => actions.keep(), disabled: !known, "aria-keyshortcuts": "K" },
    key("K"),
    node(given),
    given.rows < rows && h("span.tag", null, say("given_on", { n: given.rows })),
    h("small", null, say(known ? "keep" : "not_in_tree")),
  );
}

function choice(suggestion, place, actions) {
  const { confidence } = suggestion;
  const attributes = { onclick: () => actions.pick(place), "aria-keyshortcuts": place + 1 };
  return h(place ? "button.choice.suggestion" : "button.choice.suggestion.first", attributes,
    key(String(place + 1)),
    node(suggestion),
    suggestion.broader && h("span.tag", null, say("broader")),
    confidence !== null && h("span.sureness", null, percent(confidence), meter({ "aria-hidden": "true" }, confidence)),
  );
}

function similarRow({ text, rows, label, decided, doubtful }) {
  return h("li", null,
    h("span", null, text, " ", h("small", null, `× ${number(rows)}`)),
    h("span", null, named(label), " ",
      decided && h("span.tag.good", null, say("decided")),
      doubtful && h("span.tag.warn", null, say("doubtful"))),
  );
}
