// The card, and what stands in its place when the queue is empty.
import { button, h, key, marked, meter, named, node } from "./parts.js";
import { moment, number, percent, say } from "./words.js";

const LONG_TEXT = 140;

export const textOf = (card) => card.pieces.map(([text]) => text).join("").trim() || say("noText");

export function cardView(card, about, actions) {
  const { given, suggestions, answer } = card;
  return [
    item(card, about),
    h("div.choices", null,
      answer && h("p.notice", null, say("standing", { ...answer, time: moment(answer.time), code: named(answer) })),
      given && [h("h3", null, say("given")), givenLabel(card, actions)],
      h("h3", null, say("suggestions")),
      suggestions.map((suggestion, place) => choice(suggestion, place, actions)),
      !suggestions.length && h("p.faint", null, say("noSuggestion")),
    ),
    h("div.actions", null,
      suggestions.length > 0 && button(say("accept"), "Enter", () => actions.pick(0), ".primary"),
      button(say("search"), "/", actions.search),
      button(say("none"), "N", actions.none),
      button(say("skip"), "S", actions.skip),
      card.text_count > 1 && button(say("split"), "X", actions.split),
    ),
  ];
}

/** What a screen reader says when a card comes up. */
export function spoken(card) {
  const offers = card.suggestions.map((s, place) => `${place + 1}: ${s.name} ${s.confidence ? percent(s.confidence) : ""}`);
  const given = card.given && `${say("given")}: ${card.given.name}`;
  return [textOf(card), say("rows", { n: card.rows }), given, ...offers].filter(Boolean).join(". ");
}

export function finishedView({ left }, actions) {
  return h("div.finished", null,
    !left.skipped && h("span.tick", { "aria-hidden": "true" }, "✓"),
    h("h2", { id: "text" }, say(left.skipped ? "onlySkipped" : "finished")),
    h("p.faint", null, say("allSaved")),
    h("div.actions", null,
      left.skipped > 0 && button(say("seeSkipped", { n: left.skipped }), "S", actions.skip, ".primary"),
      button(say("export"), "E", actions.export, left.skipped ? "" : ".primary"),
      left.confident > 0 && !actions.showsConfident() &&
        button(say("seeConfident", { n: left.confident }), "C", actions.confident),
    ),
  );
}

function item(card, about) {
  const text = textOf(card);
  const others = card.texts.slice(1);
  const unlisted = card.text_count - card.texts.length;
  return h("div.item", null,
    h("p.tags", null,
      h("span.tag.good", null, say("rows", { n: card.rows })),
      card.amount !== null && h("span.tag.good", null, `${about.amount}: ${number(card.amount, 2)}`),
      others.length > 0 && h("span.tag", null, say("wordings", { n: card.text_count })),
      card.wrong !== null && h("span.tag.warn", null, say("wrong", { chance: percent(card.wrong) })),
    ),
    h(text.length > LONG_TEXT ? "h2.long" : "h2", { id: "text", dir: "auto" },
      text === say("noText") ? text : marked(card.pieces, true)),
    others.length > 0 && h("ul.wordings.scroll", { "aria-label": say("otherWordings") },
      others.map(({ text, rows }) =>
        h("li", null, h("span.clip", { title: text }, text), h("span", null, `× ${number(rows)}`))),
      unlisted > 0 && h("li", null, say("more", { n: unlisted })),
    ),
    card.reason && h("p.faint", null, card.reason),
  );
}

function givenLabel({ given, rows }, actions) {
  const known = given.node !== null;
  return h("button.choice", { id: "given", onclick: actions.keep, disabled: !known, "aria-keyshortcuts": "K" },
    key("K"),
    node(given),
    given.rows < rows && h("span.tag", null, say("givenOn", { n: given.rows })),
    h("small", null, say(known ? "keep" : "notInTree")),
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
