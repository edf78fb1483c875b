// Calls to the server.
import { language, say } from "./words.js";

let run = "";

/** A call that failed. `status` is 409 where something had changed, and 0 where no answer came. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function offline() {
  throw new Refusal(0, say("offline"));
}

export async function request(path, body) {
  const headers = { "sortal-run": run, "content-type": "application/json", "accept-language": language() };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const answer = await fetch(`api/${path}`, options).catch(offline);
  const { ok, status } = answer;
  if (ok) return answer;
  // The review words its own refusals. The rest come from the layers around it, which speak only English.
  if ([400, 409, 410].includes(status)) throw new Refusal(status, (await answer.json().catch(offline)).detail);
  throw new Refusal(status, say(status === 401 ? "needs_token" : "refused", { status }));
}

export const call = async (path, body) => (await request(path, body)).json().catch(offline);

export async function connect() {
  const about = await call("about");
  run = about.run;
  return about;
}
