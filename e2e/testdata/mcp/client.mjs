// Uses server-everything with the official TypeScript client, over each transport.
// Arguments: the node_modules folder, the URL of /mcp, a token, and a command that serves stdio.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [modules, url, token, command, ...args] = process.argv.slice(2);
const load = (name) => createRequire(modules + "/")(`@modelcontextprotocol/sdk/client/${name}.js`);
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
const streamable = (path) => new (load("streamableHttp").StreamableHTTPClientTransport)(new URL(url + path), { requestInit });

async function using(transport, work) {
  const client = new (load("index").Client)({ name: "test", version: "1" });
  await client.connect(transport);
  await work(client);
  await client.close();
}

async function useTools(client) {
  const call = (name, input, options) => client.callTool({ name: "everything__" + name, arguments: input }, undefined, options);
  const names = (await client.listTools()).tools.map((tool) => tool.name);
  assert(names.includes("everything__echo") && !names.includes("everything__get-env"), String(names));
  assert.match((await call("echo", { message: "你好" })).content[0].text, /你好/);
  assert((await call("get-tiny-image", {})).content.some((part) => part.type === "image"));
  assert((await call("get-structured-content", { location: "Chicago" })).structuredContent);
  const denied = await call("get-env", {});
  assert(denied.isError);
  assert.match(denied.content[0].text, /permission_denied/);
  let reports = 0;
  await call("trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress: () => reports++ });
  assert(reports > 0);
}

await using(streamable(""), useTools);
await using(new (load("sse").SSEClientTransport)(new URL(url), { requestInit }), useTools);
await using(new (load("stdio").StdioClientTransport)({ command, args }), useTools);
await using(streamable("/everything"), async (client) => {
  assert.match((await client.callTool({ name: "get-sum", arguments: { a: 2, b: 3 } })).content[0].text, /5/);
  const [{ uri }] = (await client.listResources()).resources;
  assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
  const [{ name }] = (await client.listPrompts()).prompts;
  assert((await client.getPrompt({ name })).messages.length > 0);
});
console.log("all is well");
