/** Calls an export of a module in a Puppeteer page. The arguments and the result travel as JSON. */
export async function callInPage(page, module, name, ...args) {
  const call = async (url, member, json) =>
    JSON.stringify((await (await import(url))[member](...JSON.parse(json))) ?? null);
  return JSON.parse(await page.evaluate(call, module, name, JSON.stringify(args)));
}
