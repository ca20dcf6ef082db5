// Talks to two published services with the official A2A client.
// Usage: node client.mjs NODE_MODULES CREDS https://HUB/a2a/
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import https from "node:https";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Readable } from "node:stream";

const [modules, creds, base] = process.argv.slice(2);
const require = createRequire(join(modules, "client.js"));
const { SendMessageRequest, TaskState } = require("@a2a-js/sdk");
const { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } = require("@a2a-js/sdk/client");

const read = (name) => readFileSync(join(creds, name), "utf8");
const tls = { ca: read("ca.pem"), cert: read("cert.pem"), key: read("key.pem") };

// Node's own fetch cannot show a client certificate.
function fetchImpl(url, { method, headers, body } = {}) {
  return new Promise((resolve, reject) => {
    const options = { ...tls, method, headers: { ...headers, Authorization: `Bearer ${read("token").trim()}` } };
    https
      .request(url, options, (r) => resolve(new Response(Readable.toWeb(r), { status: r.statusCode, headers: r.headers })))
      .on("error", reject)
      .end(body);
  });
}

const factory = new ClientFactory({
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
});
const send = (part, more) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [part], ...more } });

async function kinds(stream) {
  const seen = [];
  for await (const event of stream) seen.push(event.payload.$case);
  return seen;
}

const adder = await factory.createFromUrl(`${base}a2a-js-adder/`);
const add = (data) => send({ data }, { metadata: { skill: "add" } });
assert.deepEqual((await adder.sendMessage(add({ a: 2, b: 3 }))).parts[0].content.value, { sum: 5 });
assert.deepEqual(await kinds(adder.sendMessageStream(add({ a: 1, b: 1 }))), ["task", "statusUpdate", "artifactUpdate", "statusUpdate"]);
await assert.rejects(adder.sendMessage(add({ a: "two", b: 3 })), /invalid_payload/);

const poet = await factory.createFromUrl(`${base}a2a-js-poet/`);
const asked = await poet.sendMessage(send({ text: "ask" }));
assert.equal(asked.status.state, TaskState.TASK_STATE_INPUT_REQUIRED);
const events = await kinds(poet.sendMessageStream(send({ text: "rain" }, { taskId: asked.id, contextId: asked.contextId })));
assert.deepEqual(events.slice(-3), ["artifactUpdate", "artifactUpdate", "statusUpdate"]);
assert.equal((await poet.getTask({ id: asked.id })).artifacts[0].parts[0].content.value, "ode to rain");
const unwanted = await poet.sendMessage(send({ text: "ask" }));
assert.equal((await poet.cancelTask({ id: unwanted.id })).status.state, TaskState.TASK_STATE_CANCELED);
await assert.rejects(poet.getTask({ id: "guessed" }), /task not found/);

console.log("all is well");
