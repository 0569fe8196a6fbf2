import { pause } from "./dom.js";
import { phrase } from "./phrases.js";

const SECONDS_BEFORE_RETRIES = [0.5, 2, 5];

export class Failure extends Error {
  constructor({ message, code, tab, cell }) {
    super(cell ? `${tab}!${cell}: ${message}` : phrase(message));
    this.code = code;
    // After these, the turn may or may not have been saved.
    this.mayPass = code === "offline" || code === "unavailable";
  }
}

const offline = () => new Failure({ code: "offline", message: phrase("The server cannot be reached. Please try again.") });

export function tooLarge(bytes) {
  const message = bytes ? phrase("That is too large. The limit is {megabytes} MB.", { megabytes: bytes / 1e6 }) : phrase("That is too large to send.");
  return new Failure({ code: "too_long", message });
}

// crypto.randomUUID is missing from pages served over plain HTTP.
export const newKey = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16).padStart(8, "0")).join("");

export async function request(path, { method = "GET", body, headers, signal } = {}) {
  const [sent, type] = body instanceof Blob ? [body, "application/octet-stream"] : [body && JSON.stringify(body), "application/json"];
  const options = { method, signal, body: sent, headers: { "Content-Type": type, ...headers } };
  const response = await fetch(path, options).catch(() => Promise.reject(offline()));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  // A proxy refuses in its own words.
  throw error ? new Failure(error) : response.status === 413 ? tooLarge() : offline();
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

async function attempt(path, body, key, onReply, signal) {
  const streamed = body instanceof Blob ? body : { ...body, stream: true };
  const response = await request(path, { method: "POST", signal, body: streamed, headers: { "Idempotency-Key": key } });
  let reply = "";
  for await (const [name, data] of events(response)) {
    if (name === "turn") return data;
    if (name === "error") throw new Failure(data.error);
    onReply((reply += data.text));
  }
  throw offline();
}

// `onReply` gets the reply so far. The key makes it safe to send the request again.
export async function takeTurn(path, body, key, onReply, signal) {
  for (const seconds of [...SECONDS_BEFORE_RETRIES, null]) {
    try {
      return await attempt(path, body, key, onReply, signal);
    } catch (failure) {
      signal.throwIfAborted();
      if (!failure.mayPass || seconds === null) throw failure;
      onReply("");
      await Promise.race([pause(seconds), new Promise((resolve) => (signal.onabort = resolve))]);
    }
  }
}
