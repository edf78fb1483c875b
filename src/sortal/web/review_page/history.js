// Past decisions: one line of a list, and the dialog that searches them all.
import { button, dialog, fill, h } from "./parts.js";
import { ask } from "./tab.js";
import { author, bulkAction, moment, named, say } from "./words.js";

/** A decision or a bulk action, with some buttons. */
export function recordLine(record, ...buttons) {
  const inBulk = record.kind === "bulk";
  return h("li.record", null,
    h("div", null,
      h("p", null, inBulk ? bulkAction(record) : record.text || say("no_text")),
      !inBulk && h("p.leads", null, `→ ${named(record)}`),
      record.note && h("q", null, record.note),
      h("small", null, [say("n_rows", { n: record.rows }), author(record), moment(record.time)].filter(Boolean).join(" · ")),
    ),
    buttons,
  );
}

/** Resolves to a `record` and whether to `change` it or else undo it, or to undefined. */
export function askHistory() {
  return dialog(say("history"), (close) => {
    let records = [], latest;
    const list = h("ul.scroll.records", { id: "records", "aria-live": "polite" });
    const input = h("input", {
      id: "past", type: "search", "aria-label": say("history_hint"), placeholder: say("history_hint"), maxlength: 200,
      autocomplete: "off", autofocus: "", oninput: () => look(0),
    });
    const who = h("select", { id: "who", "aria-label": say("who"), onchange: () => look(0) },
      ["", "person", "bulk", "llm"].map((value) => h("option", { value }, say(`who_${value || "any"}`))));

    function look(start) {
      const mine = (latest = ask("history", { query: input.value, who: who.value, start }).then(
        (found) => mine === latest && show([...records.slice(0, start), ...found.records], found.more),
        (refusal) => fill(list, h("li.notice", null, refusal.message)),
      ));
    }

    function show(found, more) {
      records = found;
      fill(list,
        records.map((record) => recordLine(record,
          Number.isInteger(record.card) && button(say("change"), null, () => close({ record, change: true })),
          !record.part && button(say("undo"), null, () => close({ record })))),
        more && h("li", null, button(say("show_more"), null, () => look(records.length), ".link")),
        !records.length && h("li.faint", null, say("no_decisions")),
      );
    }

    look(0);
    return [input, list, h("footer", null, who, button(say("close"), "Esc", () => close()))];
  });
}
