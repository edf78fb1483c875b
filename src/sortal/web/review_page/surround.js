// What surrounds the card: the heading, the progress and the lists at the side.
import { byId, fill, h, key, meter, named } from "./parts.js";
import { moment, number, say } from "./words.js";

/** The parts that change only with the language. */
export function showFrame(about) {
  document.title = `${about.file} · Sortal`;
  byId("file").textContent = about.file;
  const model = about.model ? say("model", { name: about.model.split(/[\\/]/).pop() }) : say("noModel");
  byId("about").textContent = [say(about.kind), say("rows", { n: about.rows }), model].join(" · ");
  byId("learn").hidden = !about.can_learn;
  fill(byId("notes"), about.notes.map((note) => h("p.notice", null, say(note))));
  for (const element of document.querySelectorAll("[data-say]")) {
    fill(element, key(element.dataset.key), say(element.dataset.say));
    if (element.dataset.key) element.setAttribute("aria-keyshortcuts", element.dataset.key);
  }
  for (const element of document.querySelectorAll("[data-label]")) {
    element.ariaLabel = element.title = say(element.dataset.label);
  }
}

export function showProgress({ left, done }) {
  const machine = done.rule + done.learnt;
  const total = done.person + machine + left.rows || 1;
  const parts = [
    say("person", { n: done.person }),
    done.rule > 0 && say("byRule", { n: done.rule }),
    done.learnt > 0 && say("learnt", { n: done.learnt }),
  ];
  const bar = { role: "progressbar", "aria-label": say("progress"), "aria-valuenow": Math.floor(100 - (100 * left.rows) / total) };
  fill(byId("progress"),
    h("p", null,
      h("strong", { id: "left" }, say("left", { n: left.cards })),
      h("small", null, say("rows", { n: left.rows })),
      h("small", null, parts.filter(Boolean).join(" · ")),
    ),
    meter(bar, done.person / total, machine / total),
  );
}

export function showLists({ upcoming, recent, rules }, actions) {
  const size = ({ rows, amount }) => (amount === null ? say("rows", { n: rows }) : number(amount));
  const coming = (card) => h("li", null, h("span.clip", null, card.text || say("noText")), h("small", null, size(card)));
  fill(byId("lists"),
    list("upcoming", "ol", upcoming.map(coming)),
    list("recent", "ol", recent.map((d) => record(d.text || say("noText"), d, "undo", () => actions.withdraw(d.id)))),
    list("rules", "ul.scroll", rules.map((r) => record(`“${r.keyword}”`, r, "remove", () => actions.removeRule(r.id)))),
  );
}

function list(name, tag, entries) {
  return entries.length > 0 && h("section", { id: name }, h("h3", null, say(name)), h(tag, null, entries));
}

function record(text, answer, verb, onclick) {
  return h("li", null,
    h("div", { title: `${answer.reviewer}, ${moment(answer.time)}` },
      h("p.clip", null, text), h("p.clip", null, `→ ${named(answer)}`)),
    h("button.quiet", { onclick, "aria-label": `${say(verb)}: ${text}` }, say(verb)),
  );
}
