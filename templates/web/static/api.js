import { pause } from "./dom.js";

const SECONDS_BEFORE_RETRIES = [0.5, 2, 5];

export class Failure extends Error {
  constructor({ message, code, tab, cell }) {
    super(cell ? `${tab}!${cell}: ${message}` : message);
    this.code = code;
    // After these, the turn may or may not have been saved.
    this.mayPass = code === "offline" || code === "unavailable";
  }
}

const offline = () => new Failure({ code: "offline", message: "The server cannot be reached. Please try again." });

// crypto.randomUUID is missing from pages served over plain HTTP.
export const newKey = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16).padStart(8, "0")).join("");

export async function request(path, { method = "GET", body, headers } = {}) {
  const options = { method, body: body && JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } };
  const response = await fetch(path, options).catch(() => Promise.reject(offline()));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw error ? new Failure(error) : offline();
}

export const read = async (path) => (await request(path)).json().catch(() => Promise.reject(offline()));

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const found = block.match(/^event: (\w+)\ndata: (.*)$/);
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}

async function attempt(path, body, key, onReply) {
  const response = await request(path, { method: "POST", body: { ...body, stream: true }, headers: { "Idempotency-Key": key } });
  let reply = "";
  for await (const [name, data] of events(response)) {
    if (name === "turn") return data;
    if (name === "error") throw new Failure(data.error);
    onReply((reply += data.text));
  }
  throw offline();
}

// `onReply` gets the reply so far. The key makes it safe to send the request again.
export async function takeTurn(path, body, key, onReply) {
  for (const seconds of SECONDS_BEFORE_RETRIES) {
    try {
      return await attempt(path, body, key, onReply);
    } catch (failure) {
      if (!failure.mayPass) throw failure;
      onReply("");
      await pause(seconds);
    }
  }
  return attempt(path, body, key, onReply);
}
