// Adds up the cells for the node and group in view, and draws them. Users' text is only ever appended as text.
"use strict";
const $ = (id) => document.getElementById(id);
const { words, money, scale, nodes, cells, splits, texts } = JSON.parse($("data").textContent);
const ROOT = -1; // Its own rows are the uncoded ones.
const PAGE = 100;
const DOMINANT = 0.5;
const view = { node: ROOT, split: 0, group: -1, order: money ? "units" : "rows", shown: PAGE };

const format = (options) => new Intl.NumberFormat(document.documentElement.lang, options).format;
const whole = format({});
const cents = format({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = format({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const say = (name, values) => words[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const children = new Map([[ROOT, []]]);
nodes.parents.forEach((parent, node) => {
  children.set(node, []);
  children.get(parent).push(node);
});
const pathOf = (node) => (node === ROOT ? [] : [...pathOf(nodes.parents[node]), node]);
const nameOf = (node) => (node === ROOT ? words.everything : nodes.names[node]);
let searchable;

// Sums

const nothing = () => ({ rows: 0, units: 0, missing: 0, top: 0, row: -1 });
const sumAt = (from, at) => ({
  rows: from.rows[at], units: from.units[at], missing: from.missing[at], top: from.tops[at], row: from.largest[at],
});

function add(sums, key, more) {
  const sum = sums.get(key) ?? sums.set(key, nothing()).get(key);
  for (const name of ["rows", "units", "missing"]) sum[name] += more[name];
  if (Math.abs(more.top) > Math.abs(sum.top)) [sum.top, sum.row] = [more.top, more.row];
}

// For each node in the chosen group: its own rows, and those of its subtree.
function nodeSums() {
  const from = view.group < 0 ? cells : splits[view.split].cells;
  const [own, within] = [new Map(), new Map([[ROOT, nothing()]])];
  from.lines.forEach((line, at) => {
    if (view.group >= 0 && from.groups[at] !== view.group) return;
    own.set(line, sumAt(from, at));
    for (const node of [ROOT, ...pathOf(line)]) add(within, node, own.get(line));
  });
  return { own, within };
}

// For each group, the rows under the node in view. Key -1 holds their total.
function groupSums() {
  const from = splits[view.split].cells;
  const sums = new Map([[-1, nothing()]]);
  from.lines.forEach((line, at) => {
    if (view.node !== ROOT && !pathOf(line).includes(view.node)) return;
    for (const key of [-1, from.groups[at]]) add(sums, key, sumAt(from, at));
  });
  return sums;
}

// Drawing

function make(tag, properties, ...content) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...content);
  return element;
}

const button = (onclick, ...content) => make("button", { type: "button", onclick }, ...content);
const figure = (...content) => make("td", { className: "n" }, ...content);

function largestNote(sum, always) {
  const share = sum.top / sum.units;
  const dominates = sum.rows - sum.missing > 2 && share > DOMINANT;
  if (sum.row < 0 || !(dominates || always)) return "";
  const note = say(dominates ? "one_dominates" : "its_largest", { row: whole(sum.row + 1), share: percent(share) });
  const text = texts[sum.row] ? `: ${texts[sum.row]}` : "";
  return make("small", { title: texts[sum.row] ?? "" }, make("span", { className: dominates ? "alone" : "" }, note), text);
}

function line({ label, sum, className = "", detailed = false }, total) {
  const share = total[view.order] > 0 ? sum[view.order] / total[view.order] : NaN;
  const filling = make("span", {});
  filling.style.width = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
  const unpriced = sum.rows > 0 && sum.missing === sum.rows;
  return make(
    "tr",
    { className },
    make("td", {}, ...label, className === "total" ? "" : largestNote(sum, detailed)),
    figure(whole(sum.rows)),
    ...(money ? [figure(sum.missing ? whole(sum.missing) : ""), figure(unpriced ? "–" : cents(sum.units / scale))] : []),
    figure(Number.isNaN(share) ? "–" : percent(share), make("span", { className: "bar" }, filling)),
  );
}

function heading(table, label, order) {
  const choose = () => {
    view.order = order;
    draw();
    table.querySelector("[aria-sort] button").focus();
  };
  const cell = make("th", { scope: "col", className: "n" }, order && money ? button(choose, label) : label);
  if (order === view.order) cell.ariaSort = "descending";
  return cell;
}

function fill(table, title, lines, total, totalled = true) {
  const figures = [[words.rows, "rows"], ...(money ? [[words.missing], [$("data").dataset.amount, "units"]] : [])];
  const headings = [...figures, [words.share]].map((one) => heading(table, ...one));
  const rows = lines.map((one) => (one.sum ? line(one, total) : make("tr", {}, make("td", { colSpan: 5 }, ...one.label))));
  table.replaceChildren(
    make("thead", {}, make("tr", {}, make("th", { scope: "col" }, title), ...headings)),
    make("tbody", {}, ...rows),
    make("tfoot", {}, totalled ? line({ label: [words.total], sum: total, className: "total" }, total) : ""),
  );
}

const largestFirst = (sums) => (one, other) => sums.get(other)[view.order] - sums.get(one)[view.order];

function nodeLine(node, sum, withPath) {
  const code = nodes.codes[node] === nodes.names[node] ? "" : make("code", {}, nodes.codes[node]);
  const opener = button(() => go({ node }), code, " ", nodes.names[node]);
  opener.dataset.key = node;
  const label = [opener];
  if (nodes.inner[node] && !children.get(node).length) label.push(make("span", { className: "soft" }, ` · ${words.not_deeper.toLowerCase()}`));
  if (withPath) label.push(make("small", {}, pathOf(node).slice(0, -1).map(nameOf).join(" › ")));
  return { label, sum };
}

function ownLine(sum) {
  const label = view.node === ROOT ? words.uncoded : nodes.inner[view.node] ? words.not_deeper : nameOf(view.node);
  return { label: [make("span", {}, label)], sum, className: "rest", detailed: !children.get(view.node).length };
}

function moreLine(count) {
  const more = () => {
    const first = view.shown;
    view.shown += 5 * PAGE;
    draw();
    $("nodes").querySelectorAll("[data-key]")[first].focus();
  };
  return { label: [button(more, say("more", { count: whole(count) }))] };
}

function matching(query) {
  searchable ??= nodes.codes.map((code, node) => fold(`${code} ${nodes.names[node]}`));
  const wanted = fold(query).split(/\s+/);
  return [...searchable.keys()].filter((node) => wanted.every((word) => searchable[node].includes(word)));
}

function drawNodes() {
  const { own, within } = nodeSums();
  const query = $("find").value.trim();
  const listed = (query ? matching(query) : children.get(view.node)).filter((node) => within.has(node));
  const lines = listed.sort(largestFirst(within)).slice(0, view.shown).map((node) => nodeLine(node, within.get(node), query));
  if (listed.length > view.shown) lines.push(moreLine(listed.length - view.shown));
  // The rows that no line below accounts for come first, so that they are never scrolled out of mind.
  if (!query) lines.unshift(ownLine(own.get(view.node) ?? nothing()));
  const total = within.get(query ? ROOT : view.node) ?? nothing();
  fill($("nodes"), words.category, lines.length ? lines : [{ label: [words.nothing] }], total, !query);
  const steps = [ROOT, ...pathOf(query ? ROOT : view.node)].map((node) =>
    node === view.node && !query ? make("strong", { ariaCurrent: "location" }, nameOf(node)) : button(() => go({ node }), nameOf(node)),
  );
  $("path").replaceChildren(...steps);
}

function drawGroups() {
  const { name, labels, ordered, merged } = splits[view.split];
  const sums = groupSums();
  const named = [...labels.keys()].slice(0, merged ? -1 : undefined).filter((group) => sums.has(group));
  const rest = merged && sums.has(labels.length - 1) ? [labels.length - 1] : [];
  const lines = [...(ordered ? named : named.sort(largestFirst(sums))), ...rest].map((group) => {
    const chooser = button(() => go({ group: group === view.group ? -1 : group }), labels[group]);
    chooser.ariaPressed = group === view.group;
    chooser.dataset.key = group;
    return { label: [chooser], sum: sums.get(group) };
  });
  fill($("groups"), name, lines, sums.get(-1));
  $("by").value = view.split;
  $("within").textContent = nameOf(view.node);
  $("filter").hidden = view.group < 0;
  $("filter").firstChild.textContent = view.group < 0 ? "" : say("only", { name: name.toLowerCase(), label: labels[view.group] });
}

function draw() {
  drawNodes();
  if (splits.length) drawGroups();
}

// Moving about. The view is kept in the address, so that Back works and a view can be bookmarked.

function go(change) {
  const before = { ...view };
  Object.assign(view, change, { shown: PAGE });
  if ("node" in change) $("find").value = "";
  const place = { code: nodes.codes[view.node] ?? "", split: view.split, group: view.group };
  history.pushState(null, "", `#${new URLSearchParams(place)}`);
  draw();
  $("said").textContent = `${nameOf(view.node)}. ${$("filter").firstChild.textContent}`;
  if ("split" in change) return;
  if ("node" in change) focusOn($("nodes"), before.node);
  else focusOn($("groups"), view.group < 0 ? before.group : view.group);
}

function focusOn(table, key) {
  table.parentElement.scrollTop = 0;
  (table.querySelector(`[data-key="${key}"]`) ?? table.querySelector("[data-key]") ?? table).focus();
}

function restore() {
  const place = new URLSearchParams(location.hash.slice(1));
  const numberIn = (name, list, otherwise) => (list?.[Number.parseInt(place.get(name))] ? Number.parseInt(place.get(name)) : otherwise);
  view.node = nodes.codes.indexOf(place.get("code"));
  view.split = numberIn("split", splits, 0);
  view.group = numberIn("group", splits[view.split]?.labels, -1);
  draw();
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const table = event.currentTarget;
  const buttons = [...table.querySelectorAll("tbody button")];
  const at = buttons.indexOf(event.target);
  const actions = { ArrowDown: () => buttons[at + 1]?.focus(), ArrowUp: () => buttons[at - 1]?.focus() };
  if (table === $("nodes")) {
    actions.ArrowRight = () => buttons[at]?.click();
    actions.ArrowLeft = () => view.node !== ROOT && go({ node: nodes.parents[view.node] });
  }
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

for (const table of [$("nodes"), $("groups")]) table.addEventListener("keydown", onKey);
$("find").addEventListener("input", drawNodes);
$("find").addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown" && event.key !== "Enter") return;
  event.preventDefault();
  $("nodes").querySelector("[data-key]")?.focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === $("find")) return;
  event.preventDefault();
  $("find").focus();
});
$("by").append(...splits.map(({ name }, at) => new Option(name, at)));
$("by").addEventListener("change", () => go({ split: Number($("by").value), group: -1 }));
$("filter").querySelector("button").addEventListener("click", () => go({ group: -1 }));
$("split").hidden = !splits.length;
addEventListener("popstate", restore);
restore();
