// Draws the OpenAPI document, with a form to try each call. Everything is written as text, never as markup.
const [api, health] = await Promise.all(["openapi.json", "health"].map(async (path) => (await fetch(path)).json()));

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const nameOf = (schema) => schema.$ref.split("/").pop();

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum || schema.const) return (schema.enum ?? [schema.const]).join(", ");
  return schema.type === "array" ? `list of ${typeOf(schema.items)}` : schema.type;
}

function table(rows) {
  const cells = ([name, type, meaning]) => [make("code", {}, name), make("small", {}, type), meaning];
  const lines = rows.map((row) => make("tr", {}, ...cells(row).map((cell) => make("td", {}, cell))));
  return make("div", { className: "scroll" }, make("table", {}, make("tbody", {}, ...lines)));
}

function field(name, schema) {
  const usual = schema.default === undefined || schema.default === null ? "" : ` Default: ${schema.default}.`;
  return [name, typeOf(schema), (schema.description ?? "") + usual];
}

// A schema's fields, and folded beneath them those of the schemas that it names.
function fields(reference) {
  const { properties } = api.components.schemas[nameOf(reference)];
  const inner = Object.values(properties).flatMap((one) => one.anyOf ?? [one]).map((one) => one.items).filter((one) => one?.$ref);
  const folded = inner.map((one) => make("details", {}, make("summary", {}, nameOf(one)), ...fields(one)));
  return [table(Object.entries(properties).map(([name, schema]) => field(name, schema))), ...folded];
}

function trial(method, path, parameters, body) {
  const inputs = parameters.map(({ name, required }) => make("label", {}, name, make("input", { name, required })));
  const area = body && make("textarea", { rows: 8, spellcheck: false, value: JSON.stringify(body.example, null, 2) });
  const [status, reply] = [make("output", {}), make("pre", { tabIndex: 0 })];
  const form = make("form", {}, make("h3", {}, "Try it"), ...inputs, area ? make("label", {}, "Body", area) : "");
  form.append(make("button", {}, "Send"), status, reply);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    try {
      const response = await fetch(`.${path}?${query}`, { method, body: area?.value });
      reply.textContent = JSON.stringify(await response.json(), null, 2);
      status.value = `${response.status} ${response.statusText}`;
    } catch {
      [status.value, reply.textContent] = ["The server did not answer.", ""];
    }
  });
  return form;
}

function section(method, path, { description, parameters = [], requestBody, responses }) {
  const body = requestBody?.content["application/json"];
  const { 200: success, ...refusals } = responses;
  const facts = make("div", {});
  if (parameters.length) facts.append(make("h3", {}, "Parameters"), table(parameters.map((one) => field(one.name, one.schema))));
  if (body) facts.append(make("h3", {}, "Body"), ...fields(body.schema));
  facts.append(make("h3", {}, "Response"), ...fields(success.content["application/json"].schema));
  const failures = Object.entries(refusals).map(([status, refusal]) => [status, "detail", refusal.description]);
  if (failures.length) facts.append(make("h3", {}, "Refusals"), table(failures));
  const heading = make("h2", {}, make("span", {}, method), path);
  const columns = make("div", { className: "columns" }, facts, trial(method, path, parameters, body));
  return make("section", {}, heading, make("p", {}, description.replaceAll("`", "")), columns);
}

document.querySelector("#about").textContent = `Serving ${health.model}, with ${health.nodes.toLocaleString("en")} nodes.`;
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    document.querySelector("main").append(section(method.toUpperCase(), path, operation));
  }
}
