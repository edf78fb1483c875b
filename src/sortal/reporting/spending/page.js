// Adds up the cells for the node and groups in view, and draws them. Users' text is only ever appended as text.
const $ = (id) => document.getElementById(id);
const { phrases, amount, scale, nodes, splits, cubes, estimates, texts } = JSON.parse($("data").textContent);
const say = sayer(phrases);
const ROOT = -1; // Its own rows are the uncoded ones.
const LINES_AT_FIRST = 100;
const DOMINANT = 0.5;
// `only` maps the position of a split to the one group of it that is chosen.
const view = { node: ROOT, split: 0, only: new Map(), query: "", order: amount ? "units" : "rows", shown: LINES_AT_FIRST };

const format = (options) => new Intl.NumberFormat(document.documentElement.lang, { signDisplay: "negative", ...options }).format;
const whole = format({ maximumFractionDigits: 0 });
const cents = format({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = format({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const children = new Map([[ROOT, []]]);
nodes.parents.forEach((parent, node) => {
  children.set(node, []);
  children.get(parent).push(node);
});
const pathOf = (node) => (node === ROOT ? [] : [...pathOf(nodes.parents[node]), node]);
const nameOf = (node) => (node === ROOT ? say("everything") : nodes.names[node]);
const levelOf = (node) => (node === ROOT ? 0 : nodes.levels[node]);
let searchable;

// Sums. A cube is a list of cells: the sums for each combination of a node and the groups of some splits.

const nothing = () => ({ rows: 0, units: 0, gross: 0, missing: 0, top: 0, row: -1 });

function add(sums, key, cube, at) {
  const sum = sums.get(key) ?? sums.set(key, nothing()).get(key);
  for (const name of ["rows", "units", "gross", "missing"]) sum[name] += (cube[name] ?? cube.units)[at];
  if (cube.top[at] > sum.top) [sum.top, sum.row] = [cube.top[at], cube.row[at]];
}

// The first cube that has these splits and goes down to the node in view. A large report may have none.
const cubeWith = (wanted) => cubes.find((cube) => wanted.every((split) => split in cube.groups) && cube.depth >= levelOf(view.node));
const cellsIn = (cube, only) => [...cube.line.keys()].filter((at) => only.every(([split, group]) => cube.groups[split][at] === group));

// For each node in the chosen groups: its own rows, and those of its subtree.
function nodeSums(cube) {
  const [own, within] = [new Map(), new Map([[ROOT, nothing()]])];
  for (const at of cellsIn(cube, [...view.only])) {
    add(own, cube.line[at], cube, at);
    for (const node of [ROOT, ...pathOf(cube.line[at])]) add(within, node, cube, at);
  }
  return { own, within };
}

// For each group of the split in view, the rows under the node in view. Key -1 holds their total.
function groupSums(cube, only) {
  const sums = new Map([[-1, nothing()]]);
  for (const at of cellsIn(cube, only)) {
    if (view.node !== ROOT && !pathOf(cube.line[at]).includes(view.node)) continue;
    for (const key of [-1, cube.groups[view.split][at]]) add(sums, key, cube, at);
  }
  return sums;
}

// Drawing

function make(tag, properties, ...content) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...content);
  return element;
}

const button = (onclick, ...content) => make("button", { type: "button", onclick }, ...content);
const remark = (...content) => ({ label: content });

function largestNote(sum, always) {
  const share = Math.min(sum.top / sum.gross, 1);
  const dominates = sum.rows - sum.missing > 2 && share > DOMINANT;
  if (sum.row < 0 || !(dominates || always)) return "";
  const values = { row: sum.row + 1, share: percent(share) };
  const note = make("span", { className: dominates ? "alone" : "" }, dominates ? say("one_dominates", values) : say("its_largest", values));
  return make("small", { title: texts[sum.row] ?? "" }, note, texts[sum.row] ? `: ${texts[sum.row]}` : "");
}

function shareCell({ sum }, total) {
  const size = view.order === "units" ? "gross" : "rows";
  const filling = make("span", {});
  filling.style.width = `${(100 * sum[size]) / (total[size] || 1)}%`;
  return [total[size] ? percent(sum[size] / total[size]) : "–", make("span", { className: "bar" }, filling)];
}

function estimateCell({ node }) {
  if (estimates.estimate[node] == null) return [];
  const [estimate, low, high] = ["estimate", "low", "high"].map((name) => whole(estimates[name][node]));
  return [estimate, make("span", { className: "interval" }, say("interval", { low, high }))];
}

// The columns of figures: a heading, what a line's cell holds, and the order that a click on the heading gives.
function figureColumns(withEstimates) {
  const money = ({ sum }) => [sum.rows > 0 && sum.missing === sum.rows ? "–" : cents(sum.units / scale)];
  return [
    { title: say("rows"), cell: ({ sum }) => [whole(sum.rows)], order: amount && "rows" },
    amount && { title: say("missing"), cell: ({ sum }) => (sum.missing ? [whole(sum.missing)] : []) },
    amount && { title: amount, cell: money, order: "units" },
    { title: say("share"), cell: shareCell },
    withEstimates && { title: say("corrected"), cell: estimateCell },
  ].filter(Boolean);
}

function tableRow(line, columns, total) {
  if (!line.sum) return make("tr", {}, make("td", { colSpan: columns.length + 1 }, ...line.label));
  const figures = columns.map(({ title, cell }) => {
    const element = make("td", { className: "n" }, ...cell(line, total));
    element.dataset.label = title;
    return element;
  });
  const note = line.className === "total" ? "" : largestNote(line.sum, line.detailed);
  return make("tr", { className: line.className ?? "" }, make("td", {}, ...line.label, note), ...figures);
}

function heading(table, { title, order }) {
  const choose = () => {
    view.order = order;
    draw();
    table.querySelector("[aria-sort] button").focus();
  };
  const cell = make("th", { scope: "col", className: "n" }, order ? button(choose, title) : title);
  if (order === view.order) cell.ariaSort = "descending";
  return cell;
}

function fill(table, title, lines, total, { totalled = true, withEstimates = false, node } = {}) {
  const columns = figureColumns(withEstimates);
  const totalLine = { label: [say("total")], sum: total, className: "total", node };
  table.replaceChildren(
    make("thead", {}, make("tr", {}, make("th", { scope: "col" }, title), ...columns.map((column) => heading(table, column)))),
    make("tbody", {}, ...lines.map((line) => tableRow(line, columns, total))),
    make("tfoot", {}, total && totalled ? tableRow(totalLine, columns, total) : ""),
  );
}

const largestFirst = (sums) => (one, other) => sums.get(other)[view.order] - sums.get(one)[view.order];

function nodeLine(node, sum) {
  const code = nodes.codes[node] === nodes.names[node] ? "" : make("code", {}, nodes.codes[node]);
  const opener = button(() => go({ node, query: "" }), code, " ", nodes.names[node]);
  opener.dataset.key = node;
  const label = [opener];
  if (nodes.inner[node] && !children.get(node).length) label.push(make("span", { className: "soft" }, ` · ${say("not_deeper").toLowerCase()}`));
  if (view.query) label.push(make("small", {}, pathOf(node).slice(0, -1).map(nameOf).join(" › ")));
  return { label, sum, node };
}

function ownLine(sum) {
  const label = view.node === ROOT ? say("uncoded") : nodes.inner[view.node] ? say("not_deeper") : nameOf(view.node);
  return { label: [make("span", {}, label)], sum, className: "rest", detailed: !children.get(view.node).length };
}

function moreLine(count) {
  const more = () => {
    const first = view.shown;
    view.shown += 5 * LINES_AT_FIRST;
    draw();
    $("nodes").querySelectorAll("[data-key]")[first].focus();
  };
  return remark(button(more, say("more", { n: count })));
}

function matching(query) {
  searchable ??= nodes.codes.map((code, node) => fold(`${code} ${nodes.names[node]}`));
  const wanted = fold(query).trim().split(/\s+/);
  return [...searchable.keys()].filter((node) => wanted.every((word) => searchable[node].includes(word)));
}

function drawNodes() {
  const cube = cubeWith([...view.only.keys()]);
  if (!cube) return fill($("nodes"), say("category"), [remark(say("too_detailed"))]);
  const { own, within } = nodeSums(cube);
  const withEstimates = estimates && !view.only.size;
  const wanted = view.query ? matching(view.query) : children.get(view.node);
  // A node that has no rows by their codes is listed too if checked rows belong to it.
  for (const node of wanted) if (withEstimates && !within.has(node)) within.set(node, nothing());
  const listed = wanted.filter((node) => within.has(node)).sort(largestFirst(within));
  const lines = listed.slice(0, view.shown).map((node) => nodeLine(node, within.get(node)));
  if (listed.length > view.shown) lines.push(moreLine(listed.length - view.shown));
  if (wanted.some((node) => levelOf(node) > cube.depth)) lines.push(remark(say("too_detailed")));
  // The rows that no line below accounts for come first, so that they are never scrolled out of mind.
  else if (!view.query) lines.unshift(ownLine(own.get(view.node) ?? nothing()));
  const total = within.get(view.query ? ROOT : view.node) ?? nothing();
  fill($("nodes"), say("category"), lines.length ? lines : [remark(say("nothing"))], total, { totalled: !view.query, withEstimates, node: view.node });
}

function drawPath() {
  const here = (node) => make("strong", { ariaCurrent: "location" }, nameOf(node));
  const link = (node) => button(() => go({ node, query: "" }), nameOf(node));
  const steps = [ROOT, ...pathOf(view.query ? ROOT : view.node)].map((node) => (node === view.node && !view.query ? here : link)(node));
  $("path").replaceChildren(...steps, ...(view.query ? [make("strong", {}, `“${view.query}”`)] : []));
}

const describe = (only) => only.map(([split, group]) => `${splits[split].name}: ${splits[split].labels[group]}`);

function groupLine(group, sum) {
  const chosen = view.only.get(view.split) === group;
  const only = new Map(view.only);
  if (chosen) only.delete(view.split);
  else only.set(view.split, group);
  const chooser = button(() => go({ only }, group), splits[view.split].labels[group]);
  chooser.ariaPressed = chosen;
  chooser.dataset.key = group;
  return { label: [chooser], sum };
}

function drawGroups() {
  const { name, labels, ordered, merged } = splits[view.split];
  const others = [...view.only].filter(([split]) => split !== view.split);
  $("by").value = view.split;
  $("within").textContent = [nameOf(view.node), ...describe(others)].join(" · ");
  $("filter").hidden = !view.only.size;
  $("filter").firstChild.textContent = view.only.size ? say("only", { groups: describe([...view.only]).join(" · ") }) : "";
  const cube = cubeWith([view.split, ...others.map(([split]) => split)]);
  if (!cube) return fill($("groups"), name, [remark(say("too_detailed"))]);
  const sums = groupSums(cube, others);
  const named = [...labels.keys()].slice(0, merged ? -1 : undefined).filter((group) => sums.has(group));
  const rest = merged && sums.has(labels.length - 1) ? [labels.length - 1] : [];
  const groups = [...(ordered ? named : named.sort(largestFirst(sums))), ...rest];
  fill($("groups"), name, groups.map((group) => groupLine(group, sums.get(group))), sums.get(-1));
}

function draw() {
  if ($("find").value !== view.query) $("find").value = view.query;
  drawPath();
  drawNodes();
  if (splits.length) drawGroups();
}

// Moving about. The address names the view by codes and values, so a bookmark still holds after the page is rebuilt.

function address() {
  const place = new URLSearchParams();
  if (view.node !== ROOT) place.set("code", nodes.codes[view.node]);
  if (view.query) place.set("find", view.query);
  if (splits.length) place.set("by", splits[view.split].key);
  for (const [split, group] of view.only) place.set(`only.${splits[split].key}`, splits[split].values[group]);
  return `#${place}`;
}

function restore() {
  const place = new URLSearchParams(location.hash.slice(1));
  const splitCalled = (key) => splits.findIndex((split) => split.key === key);
  const node = nodes.codes.indexOf(place.get("code"));
  Object.assign(view, { node, split: Math.max(splitCalled(place.get("by")), 0), only: new Map(), query: place.get("find") ?? "" });
  const lost = node === ROOT && place.get("code") ? [place.get("code")] : [];
  for (const [name, value] of [...place].filter(([name]) => name.startsWith("only."))) {
    const split = splitCalled(name.slice("only.".length));
    const group = splits[split]?.values.indexOf(value) ?? -1;
    if (group < 0) lost.push(value);
    else view.only.set(split, group);
  }
  $("lost").hidden = !lost.length;
  $("lost").textContent = say("lost", { names: lost.join(", ") });
  draw();
}

function show(change, newStep = true) {
  Object.assign(view, change, { shown: LINES_AT_FIRST });
  history[newStep ? "pushState" : "replaceState"](null, "", address());
  $("lost").hidden = true;
  draw();
}

// Show another node or group, and keep the keyboard's focus on the line that was left or chosen.
function go(change, group) {
  const left = view.node;
  show(change);
  $("said").textContent = `${nameOf(view.node)}. ${$("filter").firstChild.textContent}`;
  const [table, key] = "node" in change ? [$("nodes"), left] : [$("groups"), group];
  table.parentElement.scrollTop = 0;
  (table.querySelector(`[data-key="${key}"]`) ?? table.querySelector("[data-key]") ?? table).focus();
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const table = event.currentTarget;
  const buttons = [...table.querySelectorAll("tbody button")];
  const at = buttons.indexOf(event.target);
  const actions = { ArrowDown: () => buttons[at + 1]?.focus(), ArrowUp: () => buttons[at - 1]?.focus() };
  if (table === $("nodes")) {
    actions.ArrowRight = () => buttons[at]?.click();
    actions.ArrowLeft = () => view.node !== ROOT && go({ node: nodes.parents[view.node], query: "" });
  }
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

for (const table of [$("nodes"), $("groups")]) table.addEventListener("keydown", onKey);
// A search is one step in the history, however many letters are typed.
$("find").addEventListener("input", () => show({ query: $("find").value }, !view.query));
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
$("by").addEventListener("change", () => show({ split: Number($("by").value) }));
$("filter").querySelector("button").addEventListener("click", () => go({ only: new Map() }));
$("split").hidden = !splits.length;
addEventListener("popstate", restore);
addEventListener("beforeprint", () => {
  view.shown = Infinity;
  draw();
});
restore();
