// Draws the OpenAPI document, with a form to try each call. Everything is written as text, never as markup.
import words from "./words.js";

const say = sayer(words.phrases);
const translated = (description = "") => words.translations[description] ?? description;
document.documentElement.lang = words.language === "pt" ? "pt-BR" : "en";
const [api, health] = await Promise.all(["openapi.json", "health"].map(async (path) => (await fetch(path)).json()));

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const nameOf = (schema) => schema.$ref.split("/").pop();

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(` ${say("either")} `);
  if (schema.enum || schema.const) return (schema.enum ?? [schema.const]).join(", ");
  return schema.type === "array" ? say("list_of", { type: typeOf(schema.items) }) : schema.type;
}

function table(rows) {
  const cells = ([name, type, meaning]) => [make("code", {}, name), make("small", {}, type), meaning];
  const lines = rows.map((row) => make("tr", {}, ...cells(row).map((cell) => make("td", {}, cell))));
  return make("div", { className: "scroll" }, make("table", {}, make("tbody", {}, ...lines)));
}

function field(name, schema) {
  const usual = schema.default === undefined || schema.default === null ? "" : ` ${say("default", { value: String(schema.default) })}`;
  return [name, typeOf(schema), translated(schema.description) + usual];
}

// A schema's fields, and folded beneath them those of the schemas that it names.
function fields(reference) {
  const { properties } = api.components.schemas[nameOf(reference)];
  const inner = Object.values(properties).flatMap((one) => one.anyOf ?? [one]).map((one) => one.items).filter((one) => one?.$ref);
  const folded = inner.map((one) => make("details", {}, make("summary", {}, nameOf(one)), ...fields(one)));
  return [table(Object.entries(properties).map(([name, schema]) => field(name, schema))), ...folded];
}

// The status line and the text of a call's answer.
async function outcome(address, request) {
  try {
    const response = await fetch(address, request);
    return [`${response.status} ${response.statusText}`, JSON.stringify(await response.json(), null, 2)];
  } catch {
    return [say("no_answer"), ""];
  }
}

function trial(method, path, parameters, body) {
  const inputs = parameters.map(({ name, required }) => make("label", {}, name, make("input", { name, required })));
  const area = body && make("textarea", { rows: 8, spellcheck: false, value: JSON.stringify(body.example, null, 2) });
  const [status, reply] = [make("output", {}), make("pre", { tabIndex: 0 })];
  const form = make("form", {}, make("h3", {}, say("try")), ...inputs, area ? make("label", {}, say("body"), area) : "");
  form.append(make("button", {}, say("send")), status, reply);
  let latest; // A slow answer to an earlier request must not appear under a later one.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    [status.value, reply.textContent] = [say("waiting"), ""];
    const own = (latest = outcome(`.${path}?${query}`, { method, body: area?.value }));
    const answer = await own;
    if (own === latest) [status.value, reply.textContent] = answer;
  });
  return form;
}

function section(method, path, { description, parameters = [], requestBody, responses }) {
  const body = requestBody?.content["application/json"];
  const { 200: success, ...refusals } = responses;
  const facts = make("div", {});
  if (parameters.length) facts.append(make("h3", {}, say("parameters")), table(parameters.map((one) => field(one.name, one.schema))));
  if (body) facts.append(make("h3", {}, say("body")), ...fields(body.schema));
  facts.append(make("h3", {}, say("response")), ...fields(success.content["application/json"].schema));
  const failures = Object.entries(refusals).map(([status, refusal]) => [status, "detail", translated(refusal.description)]);
  if (failures.length) facts.append(make("h3", {}, say("refusals")), table(failures));
  const heading = make("h2", {}, make("span", {}, method), path);
  const columns = make("div", { className: "columns" }, facts, trial(method, path, parameters, body));
  return make("section", {}, heading, make("p", {}, translated(description)), columns);
}

document.querySelector("#about").textContent = say("serving", { model: health.model, n: health.nodes });
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    document.querySelector("main").append(section(method.toUpperCase(), path, operation));
  }
}
