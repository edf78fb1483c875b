// Finding any node as one types, or by walking the tree.
import { button, dialog, fill, h, node } from "./parts.js";
import { call } from "./server.js";
import { language, say } from "./words.js";

/** Resolves to the chosen node, or to undefined. */
export function findNode(text) {
  return dialog(say("search"), (close) => {
    let found = [], place = 0, latest, trail = [];
    const note = h("small.unseen", { role: "status" });
    const up = button(say("up"), "←", () => look(trail.slice(0, -1)));
    const list = h("ul.scroll", { id: "found", role: "listbox", "aria-label": say("search"), tabindex: -1 });
    const input = h("input", {
      id: "query", role: "combobox", "aria-controls": "found", "aria-expanded": "true", "aria-autocomplete": "list",
      "aria-label": say("search_hint"), placeholder: say("search_hint"), autocomplete: "off", spellcheck: "false",
      maxlength: 200, autofocus: "", onkeydown, oninput: () => look([{ q: input.value }]),
    });

    function look(steps) {
      trail = steps;
      up.hidden = trail.length < 2;
      const asked = new URLSearchParams({ ...trail.at(-1), language: language() });
      const mine = (latest = call(`search?${asked}`).then(
        (nodes) => mine === latest && show(nodes, nodes.length ? say("found", { n: nodes.length }) : say("not_found")),
        (refusal) => show([], refusal.message),
      ));
    }

    function show(nodes, message) {
      found = nodes;
      note.textContent = message;
      note.classList.toggle("unseen", nodes.length > 0);
      fill(list, nodes.map(option));
      select(0);
    }

    function option(one, at) {
      const deeper = (event) => {
        event.stopPropagation();
        input.focus();
        open(one);
      };
      return h("li", { id: `found-${at}`, role: "option", onclick: () => close(one) },
        node(one), !one.leaf && h("span.deeper", { onclick: deeper, "aria-hidden": "true", title: say("open_branch") }, "›"));
    }

    function select(wanted) {
      place = Math.max(0, Math.min(wanted, found.length - 1));
      [...list.children].forEach((entry, at) => entry.setAttribute("aria-selected", at === place));
      list.children[place]?.scrollIntoView({ block: "nearest" });
      input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    }

    const open = (one) => look([...trail, { under: one.node }]);

    async function onkeydown(event) {
      const atEnd = input.selectionStart === input.value.length;
      if (event.key === "ArrowDown") select(place + 1);
      else if (event.key === "ArrowUp") select(place - 1);
      else if (event.key === "ArrowRight" && atEnd && found[place]?.leaf === false) open(found[place]);
      else if (event.key === "ArrowLeft" && trail.length > 1) look(trail.slice(0, -1));
      else if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (event.key !== "Enter") return;
      await latest; // A quick typist means the best match for the whole word.
      if (found[place] && input.isConnected) close(found[place]);
    }

    look([{ q: "" }]);
    return [
      h("p.faint.subject", null, text), input, note, list,
      h("footer", null, h("small.for-keys", null, say("search_keys")), up, button(say("close"), "Esc", () => close())),
    ];
  });
}
