import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, kerf, launch } from "./browser.js";

/** Opens the report of a comparison or a replay, and fails on any error in it or any request that it makes. */
async function withReport(flags, check, pageOptions = {}) {
  const words = [
    ...(flags[0] === "replay" ? [] : ["compare"]),
    ...flags,
    "--report",
    "report.html",
    "--output",
    "json",
  ];
  const result = JSON.parse(execFileSync(kerf, words, { cwd: folder, stdio: "pipe" }));
  const browser = await launch();
  try {
    const page = await browser.newPage(pageOptions);
    const url = pathToFileURL(join(folder, "report.html")).href;
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => complaints.push(message.text()));
    page.on("request", (request) => request.url() === url || complaints.push(request.url()));
    await page.goto(url);
    await check(page, result);
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
  }
}

function writeInputs(nodeRows, podFiles) {
  writeFileSync(join(folder, "nodes.csv"), `sn,cpu_milli,memory_mib,gpu,model\n${nodeRows}`);
  for (const [name, rows] of Object.entries(podFiles)) {
    writeFileSync(join(folder, name), `name,cpu_milli,memory_mib,num_gpu,gpu_milli\n${rows}`);
  }
  return ["--nodes", "nodes.csv", "--pods", ...Object.keys(podFiles)];
}

test("the ranking and the curves show the figures of the run", () =>
  withReport([], async (page, { summaries, runs, ceilings }) => {
    summaries.sort((a, b) => b.allocated_percent.mean - a.allocated_percent.mean);
    const rows = await page.locator("table").first().locator("tbody tr").allInnerTexts();
    assert.ok(rows.pop().includes(`${ceilings[0].end.oracle_percent.toFixed(2)}%`));
    assert.match(rows.pop(), /in order/);
    assert.deepEqual(
      rows.map((row) => row.split(/\s+/).slice(0, 2)),
      summaries.map((one) => [one.policy, `${one.allocated_percent.mean.toFixed(2)}%`]),
    );

    const plot = page.locator(".u-over").first();
    await plot.hover({ position: { x: ((await plot.boundingBox()).width * 110) / 130, y: 50 } });
    const tooltip = await page.locator(".tooltip").innerText();
    const load = Number(tooltip.match(/At (\d+)% load/)[1]);
    const values = runs
      .filter((run) => run.policy === "fgd")
      .map((run) => run.curve.allocated_percent[load]);
    const mean = values.reduce((a, b) => a + b) / values.length;
    assert.ok(Math.abs(Number(tooltip.match(/fgd\s+([\d.]+)%/)[1]) - mean) < 0.01, tooltip);
    assert.equal(await page.locator(".plot canvas").count(), 5);
  }));

test("the picture paints and explains each GPU, for the workload chosen", () => {
  const flags = writeInputs("a,8000,1024,2,T4", {
    "slivers.csv": "p,1,1,1,600\nq,1,1,1,600",
    "hungry.csv": "p,8000,1,1,1000",
  });
  return withReport(flags, async (page) => {
    const gpus = page.locator(".gpus canvas");
    await gpus.hover();
    assert.match(await page.locator(".tooltip").innerText(), /1 T4\s+40% free, too small/);

    await page.selectOption("select", "hungry");
    await page.getByRole("button", { name: "best-fit" }).click();
    await gpus.hover();
    assert.match(
      await page.locator(".tooltip").innerText(),
      /0 T4\s+full\s+1 T4\s+100% free, stranded/,
    );
    const [painted, expected] = await gpus.evaluate((canvas) => {
      const pixel = canvas.getContext("2d").getImageData(5, canvas.height / 2, 1, 1).data;
      const hex = [...pixel.slice(0, 3)].map((byte) => byte.toString(16).padStart(2, "0"));
      return [`#${hex.join("")}`, getComputedStyle(canvas).getPropertyValue("--stranded")];
    });
    assert.equal(painted, expected);
  });
});

test("names stay text", () => {
  const name = "</script><img src=x onerror=console.log(1)><!--";
  const flags = writeInputs(`${name},1,1,1,${name}`, { "<img src=y>.csv": "p,1,1,1,500" });
  return withReport(flags, async (page) => {
    await page.locator(".gpus canvas").hover();
    assert.equal(await page.locator(".tooltip strong").innerText(), name);
    assert.equal(await page.locator("header strong").innerText(), "<img src=y>");
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("it fits a phone, in the dark", () =>
  withReport(
    [],
    async (page) => {
      await page.locator(".plot canvas").first().waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    },
    { viewport: { width: 390, height: 800 }, colorScheme: "dark" },
  ));

test("a cluster with no GPUs and a shard with no runs still make a page", async () => {
  const flags = writeInputs("a,1,1,0,", { "pods.csv": "p,1,1,0,0" });
  await withReport(flags, async (page) => assert.doesNotMatch(await page.innerText("main"), /NaN/));
  await withReport([...flags, "--shard", "9/10"], async (page) =>
    assert.equal(await page.innerText("h1"), "No run falls in this shard."),
  );
});

test("a replay shows both orders' waits and plots, and tenants' names stay text", () => {
  const tenant = "<img src=x onerror=alert(1)></script>";
  writeInputs("a,8000,8192,4,T4\n", {});
  writeFileSync(
    join(folder, "jobs.csv"),
    `timestamp,duration,num_gpus,cluster\n0,90,2,x\n1,10,4,x\n2,10,1,${tenant}\n`,
  );
  const flags = ["replay", "--nodes", "nodes.csv", "--jobs", "jobs.csv", "--order", "both"];
  return withReport(flags, async (page) => {
    assert.equal(
      await page.locator("h1").innerText(),
      "Jobs wait 30 s on average under kerf. Jobs wait 62 s on average under fifo.",
    );
    await page.locator("canvas").nth(3).waitFor();
    assert.equal(await page.locator("img").count(), 0);
    const row = page.locator("table").last().locator("tr", { hasText: tenant });
    assert.match(await row.innerText(), /0 s, kerf/);
    await page.locator(".u-over").first().hover();
    await page.getByText(/^After \d+ s/).waitFor();
  });
});

test("a replay's report says which jobs never started", () => {
  writeFileSync(join(folder, "nodes.csv"), "sn,cpu_milli,memory_mib,gpu,model\na,1000,1000,1,T4\n");
  writeFileSync(join(folder, "jobs.csv"), "timestamp,duration,num_gpus\n0,90,1\n1,10,4\n");
  return withReport(["replay", "--nodes", "nodes.csv", "--jobs", "jobs.csv"], async (page) => {
    assert.match(await page.locator("h1").innerText(), /and 1 of 2 never start/);
    const row = await page.locator("tr", { hasText: "2 to 4 GPUs" }).innerText();
    assert.ok(row.includes("never started") && !row.includes("0 s"), row);
  });
});
