// For the tests on a real API server. `node read_page.js URL TEXT` opens the page in a browser, waits
// until it shows the text, and prints all that it shows.

import { launch } from "./launch.js";

const [url, text] = process.argv.slice(2);
const browser = await launch();
try {
  const page = await browser.newPage();
  await page.goto(url);
  await page.getByText(text).first().waitFor({ timeout: 60_000 });
  console.log(await page.locator("body").innerText());
} finally {
  await browser.close();
}
