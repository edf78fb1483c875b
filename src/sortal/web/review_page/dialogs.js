// The smaller dialogs: a conflict, the exports and the keys.
import { textOf } from "./card.js";
import { button, dialog, h, node } from "./parts.js";
import { request } from "./server.js";
import { about } from "./tab.js";
import { author, moment, say } from "./words.js";

const KEYS = [
  ["Enter", "key_accept"], ["1–4", "key_pick"], ["K", "key_keep"], ["/", "search"], ["N", "none"], ["S", "skip"],
  ["U", "undo"], ["X", "key_split"], ["R", "key_rule"], ["L", "key_learn"], ["B", "key_bulk"], ["1–8", "key_strike"],
  ["H", "history"], ["E", "export"], ["Esc", "close"],
];
const FORMATS = ["csv", "xlsx", "parquet"];

/** Resolves to true if this tab's choice is to replace the other's. */
export function askConflict(card, mine) {
  const { answer } = card;
  return dialog(say("conflict"), (close) => [
    h("p.subject", null, textOf(card)),
    h("div.boxed", null, h("h3", null, `${author(answer)} · ${moment(answer.time)}`), node(answer)),
    h("div.boxed", null, h("h3", null, say("yours")), node({ code: mine?.code ?? null, name: mine?.name })),
    h("footer", null,
      button(say("keep_theirs"), "Enter", () => close(false), ".primary"),
      button(say("use_mine"), null, () => close(true)),
    ),
  ]);
}

export function showExports({ left_out: leftOut, merged }) {
  const offered = about.kind === "sample" ? ["checked", "table", "corrections"] : ["table", "corrections", "rules"];
  if (merged) offered.push("label_map");
  const note = h("small", { role: "status" });
  const format = h("select", { "aria-label": say("format") },
    FORMATS.map((value) => h("option", { value }, `.${value}`)));

  async function download(what) {
    note.textContent = say("preparing");
    try {
      const answer = await request(`export/${what}?format=${format.value}`);
      const name = `${about.file.replace(/\.[^.]*$/, "")}-${what === "table" ? "reviewed" : what}.${format.value}`;
      const href = URL.createObjectURL(await answer.blob());
      h("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      note.textContent = `✓ ${name}`;
    } catch (refusal) {
      note.textContent = refusal.message;
    }
  }

  const offer = (what) => h("li", null,
    h("div", null, h("strong", null, say(what)), h("small", null, say(`${what}_use`))),
    h("button", { onclick: () => download(what), "aria-label": `${say("download")}: ${say(what)}` }, say("download")),
  );
  return dialog(say("export"), (close) => [
    leftOut > 0 && h("p.notice", null, say("left_out", { n: leftOut })),
    h("ul.exports", null, offered.map(offer)),
    h("footer", null, note, format, button(say("close"), "Esc", () => close())),
  ]);
}

export function showKeys() {
  return dialog(say("help"), (close) => [
    h("ul.keys", null, KEYS.map(([name, meaning]) => h("li", null, h("kbd", null, name), say(meaning)))),
    h("p.faint", null, h("mark.strong", null, "abc"), ` ${say("for")}; `, h("mark.against", null, "abc"), ` ${say("against")}.`),
    h("footer", null, button(say("close"), "Esc", () => close())),
  ]);
}
