// Small pieces of the page. Text only ever enters it as text nodes.
import { named, say } from "./words.js";

export const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);

/** `h("p.faint", {title}, ...children)`. Attributes named `on…` are listeners; empty children are dropped. */
export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== undefined && value !== null && value !== false) element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));
export const key = (name) => name && h("kbd", { "aria-hidden": "true" }, name);

export const button = (label, shortcut, onclick, kind = "") =>
  h(`button${kind}`, { onclick: () => onclick(), "aria-keyshortcuts": shortcut }, key(shortcut), label);

export function node({ code, name, path = [] }) {
  const line = code === null || code === name ? named({ code, name }) : [h("code", null, code), " ", name];
  const above = path.length > 0 && h("small", null, path.join(" › "));
  return h("span.node", null, h("span", null, line), above);
}

/** A text with its deciding words marked. */
export function marked(pieces, explain = false) {
  const strongest = Math.max(...pieces.map(([, weight]) => weight));
  return pieces.map(([text, weight]) => {
    if (!weight) return text;
    const kind = weight < 0 ? ".against" : weight * 2 > strongest ? ".strong" : "";
    return h(`mark${kind}`, { title: explain && say(weight < 0 ? "against" : "for") }, text);
  });
}

export function meter(attributes, ...shares) {
  const bars = shares.map((share, place) => {
    const bar = h(place ? "span.machine" : "span");
    bar.style.width = `${share * 100}%`;
    return bar;
  });
  return h("span.meter", attributes, bars);
}

/** Show the one dialog. It resolves to what `build` passes to `close`, or to undefined on Escape. */
export function dialog(title, build) {
  const element = byId("dialog");
  return new Promise((resolve) => {
    const close = (result) => {
      element.close();
      fill(element);
      byId("card").focus({ preventScroll: true });
      resolve(result);
    };
    element.oncancel = (event) => {
      event.preventDefault();
      close();
    };
    fill(element, h("h2", { id: "dialog-title" }, title), build(close));
    element.showModal();
  });
}
