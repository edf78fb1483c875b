// Calls to the server.
import { say } from "./words.js";

let run = "";

/** A call that failed. `status` is 409 where another tab came first, and 0 where nothing answered. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, body) {
  const headers = { "sortal-run": run, "content-type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const answer = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal(0, say("offline"));
  });
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({}));
  const known = { 409: say("changed"), 410: say("restarted") }[answer.status];
  throw new Refusal(answer.status, known ?? (typeof detail === "string" ? detail : answer.statusText));
}

export const call = async (path, body) => (await request(path, body)).json();

export async function connect() {
  const about = await call("about");
  run = about.run;
  return about;
}
