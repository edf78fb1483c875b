// What surrounds the card: the heading, the progress and the lists at the side.
import { setTitle } from "./bulk.js";
import { recordLine } from "./history.js";
import { byId, fill, h, key, meter } from "./parts.js";
import { about } from "./tab.js";
import { named, number, say } from "./words.js";

/** The parts that change only with the language. */
export function showFrame() {
  document.title = `${about.file} · Sortal`;
  byId("file").textContent = about.file;
  const model = about.model ? say("model", { name: about.model.split(/[\\/]/).pop() }) : say("no_model");
  byId("about").textContent = [say(about.kind), say("n_rows", { n: about.rows }), model].join(" · ");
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

export function showProgress({ left, done, set }) {
  const machine = done.rule + done.llm + done.learnt;
  const total = done.person + machine + left.rows || 1;
  const parts = [
    say("person", { n: done.person }),
    done.rule > 0 && say("by_rule", { n: done.rule }),
    done.llm > 0 && say("by_llm", { n: done.llm }),
    done.learnt > 0 && say("learnt", { n: done.learnt }),
  ];
  const bar = { role: "progressbar", "aria-label": say("progress"), "aria-valuenow": Math.floor(100 - (100 * left.rows) / total) };
  fill(byId("progress"),
    h("p", null,
      h("strong", { id: "left" }, say("left", { n: left.cards })),
      h("small", null, say("n_rows", { n: left.rows })),
      h("small", { id: "done" }, parts.filter(Boolean).join(" · ")),
    ),
    meter(bar, done.person / total, machine / total),
  );
  byId("bulk").hidden = !left.sets;
  fill(byId("bulk"), key("B"), say(set ? "one_by_one" : "in_bulk"));
}

export function showLists({ upcoming = [], upcoming_sets: sets = [], recent, rules }, actions) {
  const size = ({ rows, amount }) => h("small", null, amount === null ? say("n_rows", { n: rows }) : number(amount));
  const quiet = (verb, what, onclick) => h("button.quiet", { onclick, "aria-label": `${verb}: ${what}` }, verb);
  fill(byId("lists"),
    list("upcoming", "ol", upcoming.map((card) => h("li", null, h("span", null, card.text || say("no_text")), size(card)))),
    list("upcoming_sets", "ol.scroll", sets.map((set) =>
      h("li", null, h("button.link", { onclick: () => actions.bulk(set.id) }, setTitle(set)), size(set)))),
    list("recent", "ol", recent.map((record) =>
      recordLine(record, quiet(say("undo"), record.text ?? named(record.given), () => actions.withdraw(record))))),
    list("rules", "ul.scroll", rules.map((rule) => h("li.record", null,
      h("div", null, h("p", null, `“${rule.keyword}”`), h("p.leads", null, `→ ${named(rule)}`)),
      quiet(say("remove"), rule.keyword, () => actions.removeRule(rule))))),
  );
}

function list(name, tag, entries) {
  return entries.length > 0 && h("section", { id: name }, h("h3", null, say(name)), h(tag, null, entries));
}
