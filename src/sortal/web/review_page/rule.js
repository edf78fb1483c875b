// Making a keyword rule, with the rows that it would catch. One that catches none cannot be saved.
import { button, dialog, fill, h, marked, node } from "./parts.js";
import { named, number, say } from "./words.js";

const PAUSE = 120;
const MOST_CHIPS = 14;

/** `preview(keyword)` asks the server; `first` is its own offer. Resolves to the keyword to save, or undefined. */
export function askRule(first, preview) {
  return dialog(say("make_rule"), (close) => {
    let timer, previewed;
    const counts = h("p.tags", { id: "catches", role: "status" });
    const list = h("ul.caught.scroll", { tabindex: 0, "aria-labelledby": "catches" });
    const save = button(say("save_rule"), "Enter", submit, ".primary");
    const input = h("input", {
      id: "keyword", value: first.keyword, "aria-label": say("keyword"), placeholder: say("keyword"), maxlength: 200,
      autocomplete: "off", spellcheck: "false", autofocus: "", oninput: retype,
      onkeydown: (event) => {
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault();
        submit();
      },
    });

    const failed = (refusal) => fill(counts, h("span.notice", null, refusal.message));

    function retype() {
      save.disabled = false;
      clearTimeout(timer);
      timer = setTimeout(() => preview(input.value).then(show, failed), PAUSE);
    }

    /** A quick typist gets here before the preview does. */
    async function submit() {
      clearTimeout(timer);
      if (previewed !== input.value) await preview(input.value).then(show, failed);
      if (previewed === input.value && !save.disabled && input.isConnected) close(previewed);
    }

    function show(caught) {
      if (caught.keyword !== input.value) return;
      previewed = caught.keyword;
      const total = caught.changes + caught.agrees + caught.disagrees;
      const tag = (effect, kind) => caught[effect] > 0 && h(`span.tag${kind}`, null, say(effect, { n: caught[effect] }));
      fill(counts, h("strong", null, say("catches", { n: total })), tag("changes", ""), tag("agrees", ".good"), tag("disagrees", ".warn"));
      fill(list, caught.examples.map(example), caught.more > 0 && h("li.faint", null, say("more", { n: caught.more })));
      save.disabled = total === 0;
    }

    function chip(word) {
      return button(word, null, () => {
        input.value = word.toLowerCase();
        input.focus();
        retype();
      });
    }

    show(first);
    queueMicrotask(() => input.select());
    return [
      input,
      h("div.chips", null, [...new Set(first.words)].slice(0, MOST_CHIPS).map(chip)),
      h("div.boxed", null, h("h3", null, say("rule_gives")), node(first.target)),
      counts,
      list,
      h("footer", null, button(say("close"), "Esc", () => close()), save),
    ];
  });
}

function example({ pieces, rows, effect, now }) {
  const code = named(now ?? { code: null });
  const outcome = { changes: say("was", { code }), disagrees: say("stays", { code }), agrees: say("same") }[effect];
  const kind = effect === "agrees" ? ".good" : now || effect === "disagrees" ? ".warn" : "";
  return h("li", null,
    h("span", null, marked(pieces)),
    h("small", null, `× ${number(rows)}`),
    h(`span.tag${kind}`, null, outcome),
  );
}
