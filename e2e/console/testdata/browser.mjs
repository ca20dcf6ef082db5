// Lends a browser to the Go tests. Each line of input is [step, ...arguments], and is answered with a line: "" or what went wrong.
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [modules, executablePath, patienceMS] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(join(modules, "playwright-core"));
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
let page;
let faults = [];

const steps = {
  async start() {
    await page?.context().close();
    page = await (await browser.newContext({ viewport: { width: 1360, height: 900 } })).newPage();
    page.setDefaultTimeout(Number(patienceMS));
    page.on("pageerror", (error) => faults.push(error.stack));
    // A refused request is the page's to report. Any other error, such as a breach of the content policy, is a fault.
    page.on("console", (message) => message.type() === "error" && !message.location().url.endsWith("/rpc") && faults.push(message.text()));
  },
  open: (url) => page.goto(url),
  reload: () => page.reload(),
  click: (selector) => page.locator(selector).first().click(),
  fill: (selector, text) => page.fill(selector, text),
  choose: (selector, label) => page.selectOption(selector, { label }),
  type: (text) => page.keyboard.type(text),
  see: (selector, text) => page.locator(selector, { hasText: text }).first().waitFor(),
  miss: (selector) => page.locator(selector).first().waitFor({ state: "detached" }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...args] = JSON.parse(line);
  try {
    await steps[step](...args);
  } catch (error) {
    faults.push(error.message, `The page reads:\n${await page.innerText("body")}`);
  }
  console.log(JSON.stringify(faults.join("\n")));
  faults = [];
}
await browser.close();
