import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { folder, kerf, launch } from "./browser.js";

function node(name, gpus = 2, product = "T4") {
  const allocatable = {
    cpu: 64,
    memory: "256Gi",
    "nvidia.com/gpu": gpus,
    "kerf.dev/gpu-milli": 1000 * gpus,
  };
  return {
    kind: "Node",
    metadata: { name, labels: { "nvidia.com/gpu.product": product } },
    status: { allocatable },
  };
}

function pod(name, milli, nodeName, namespace = "team") {
  const containers = [{ name: "main", resources: { limits: { "kerf.dev/gpu-milli": milli } } }];
  return {
    kind: "Pod",
    metadata: { name, namespace },
    spec: { schedulerName: "kerf", nodeName, containers },
  };
}

const queue = {
  apiVersion: "kerf.dev/v1alpha1",
  kind: "Queue",
  metadata: { name: "team" },
  spec: { guarantee: { "nvidia.com/gpu": 1 } },
};
const small = [
  ...[node("a"), node("b", 1), queue],
  ...[pod("x", 600, "a"), pod("y", 600, "a"), pod("z", 700, "b", "other"), pod("stuck", 500)],
];

/** Serves a snapshot of `objects`, and fails on any error in the page or request to elsewhere. */
async function withDashboard(objects, check, { prepare, ...pageOptions } = {}) {
  writeFileSync(join(folder, "cluster.json"), JSON.stringify(objects));
  const server = spawn(kerf, ["dashboard", "--snapshot=cluster.json", "--listen=127.0.0.1:0"], {
    cwd: folder,
  });
  const browser = await launch();
  try {
    const [line] = await once(createInterface(server.stderr), "line");
    const [url] = line.match(/http:\S+/);
    const page = await browser.newPage(pageOptions);
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on(
      "console",
      (message) => /Failed to load/.test(message.text()) || complaints.push(message.text()),
    );
    page.on(
      "request",
      (request) => request.url().startsWith(url) || complaints.push(request.url()),
    );
    await prepare?.(page);
    await page.goto(url);
    await check(page, server);
    assert.deepEqual(complaints, []);
  } finally {
    server.kill();
    await browser.close();
  }
}

/** How many pixels of the map have each of these colours of the style sheet. */
function pixelsOf(page, ...names) {
  return page.evaluate(async (names) => {
    await new Promise(requestAnimationFrame);
    const canvas = document.querySelector(".map canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Uint32Array(data.buffer);
    return names.map((name) => {
      const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
      const value = parseInt(`ff${hex.slice(5, 7)}${hex.slice(3, 5)}${hex.slice(1, 3)}`, 16);
      return pixels.filter((pixel) => pixel === value).length;
    });
  }, names);
}

const chosen = (page, name) => page.locator("aside h3").getByText(name, { exact: true }).waitFor();

for (const colorScheme of ["light", "dark"]) {
  test(`in the ${colorScheme} it shows the figures, the map, the queues and who waits`, () =>
    withDashboard(
      small,
      async (page) => {
        await chosen(page, "a");
        assert.deepEqual(await page.locator(".figures b").allInnerTexts(), [
          "3",
          "63.3%",
          "0",
          "1.1",
          "0.5",
        ]);
        const [allocated, tooSmall, usable] = await pixelsOf(
          page,
          "allocated",
          "too_small",
          "usable",
        );
        assert.ok(Math.abs(allocated / (allocated + tooSmall) - 1.9 / 3) < 0.05 && usable === 0);
        assert.match(
          await page.locator("aside").innerText(),
          /GPU 0\s+t4.*\s+team\/x 60%\s+40% unusable: too small/,
        );
        assert.match(await page.getByRole("row", { name: "team/stuck" }).innerText(), /fragmented/);
        assert.match(
          await page.getByRole("row", { name: /^team 1/ }).innerText(),
          /1\s+none\s+1.2\s+0.2\s+0.5/,
        );
        const background = await page.evaluate(
          () => getComputedStyle(document.body).backgroundColor,
        );
        assert.equal(background === "rgb(255, 255, 255)", colorScheme === "light");
      },
      { colorScheme },
    ));
}

test("the keyboard reaches every node and every explanation", () =>
  withDashboard(small, async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    await chosen(page, "a");
    await press("Tab", "Tab", "Enter");
    await page.getByText("Ask for 400/1000 of a GPU instead of 500/1000.").waitFor();
    await press("Escape", "Tab", "Tab", "Tab", "Tab", "ArrowRight");
    await chosen(page, "b");
    await press("Tab", "Enter");
    await page.getByRole("dialog").getByText("other/z is on b").waitFor();
    await press("Escape");
    assert.equal(await focused(), "other/z");
    await page.getByLabel("Filter").fill("other");
    await page.getByLabel("Map of 1 node.").waitFor();
    assert.equal(await page.getByRole("row", { name: "team/stuck" }).count(), 0);
  }));

test("names and messages stay text", () => {
  const evil = "<img src=x onerror=alert(1)> & #+%";
  const named = { ...queue, metadata: { name: evil } };
  const objects = [
    node(evil, 1, evil),
    named,
    pod(evil, 600, evil, evil),
    pod(`${evil}2`, 600, undefined, evil),
  ];
  return withDashboard(objects, async (page) => {
    await chosen(page, evil);
    await page.locator(".map canvas").hover({ position: { x: 10, y: 25 } });
    await page.locator(".tooltip").getByText(`${evil} 60%`).waitFor();
    await page.getByRole("button", { name: `${evil}/${evil}2` }).click();
    await page.getByText(`Wait for the end of ${evil}/${evil}.`).waitFor();
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("at 5,000 nodes it draws only what is in view, and reaches the last", () => {
  const nodes = Array.from({ length: 5000 }, (_, i) => node(`n${String(i).padStart(4, "0")}`, 8));
  const countRectangles = () => {
    const { fillRect } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillRect = function (...where) {
      window.rectangles = (window.rectangles ?? 0) + 1;
      fillRect.apply(this, where);
    };
  };
  return withDashboard(
    nodes,
    async (page) => {
      await chosen(page, "n0000");
      await pixelsOf(page, "usable");
      await page.evaluate(() => (window.rectangles = 0));
      await page.getByRole("application").press("End");
      await chosen(page, "n4999");
      const drawn = await page.evaluate(() => window.rectangles);
      assert.ok(drawn > 0 && drawn < 20_000, `${drawn} rectangles for 40,000 GPUs`);
      assert.ok((await page.locator("*").count()) < 500);
    },
    { prepare: (page) => page.addInitScript(countRectangles) },
  );
});

test("it takes up news without losing the focus, plots trends, and says when it is cut off", () =>
  withDashboard(small, async (page, server) => {
    await page.getByRole("button", { name: "team/stuck" }).focus();
    const later = async (route) => {
      const json = await (await route.fetch()).json();
      if (json.top) json.top.gpus = 4;
      json.samples?.push([60_000, 1000, 0, 0, 0]);
      await route.fulfill({ json: { ...json, taken_at: 60_000, live: true } });
    };
    await page.route("**/api/*", later);
    await page.getByRole("status").getByText("Live").waitFor();
    assert.equal(await page.locator(".figures b").first().innerText(), "4");
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "team/stuck");
    await page.locator(".plot canvas").nth(2).waitFor();
    await page.unrouteAll({ behavior: "wait" });
    server.kill();
    await page.getByText("Kerf does not answer").waitFor();
  }));

test("it asks for a token where one is needed, and sends it as a header", () => {
  const guard = (route) =>
    route.request().headers().authorization === "Bearer good"
      ? route.continue()
      : route.fulfill({ status: 401, body: "Not that one." });
  return withDashboard(
    small,
    async (page) => {
      await page.getByText("Not that one.").waitFor();
      await page.getByLabel("Token").fill("good");
      await page.keyboard.press("Enter");
      await chosen(page, "a");
      assert.ok(!page.url().includes("good"));
      await page.getByRole("button", { name: "Sign out" }).click();
      await page.getByText("You have signed out.").waitFor();
      assert.ok(!(await page.locator("body").innerText()).includes("team/"));
    },
    { prepare: (page) => page.route("**/api/*", guard) },
  );
});

test("a GPU that is held but hardly used is listed with the share that would do", async () => {
  const idle = pod("notebook", 1000, "a");
  idle.metadata.uid = "u";
  const gpu = { observedSeconds: 7200, meanMilli: 50, peakMilli: 200, history: [0, 200] };
  const usage = {
    apiVersion: "kerf.dev/v1alpha1",
    kind: "NodeUsage",
    metadata: { name: "a" },
    status: { windowSeconds: 300, pods: [{ uid: "u", gpu }] },
  };
  await withDashboard([node("a"), queue, idle, usage], async (page) => {
    const row = await page.locator("tr", { hasText: "team/notebook" }).last().innerText();
    assert.match(row, /team\s+1\s+0\.05\s+0\.2\s+0\.25\s+▁▂/);
  });
});

test("racks are shown with the largest gang that fits", () => {
  const inRack = (name) => {
    const one = node(name);
    one.metadata.labels["nvidia.com/gpu.clique"] = name[0];
    return one;
  };
  return withDashboard([...["a0", "a1", "b0"].map(inRack), pod("x", 600, "a0")], async (page) => {
    await page.getByRole("row", { name: "nvidia.com/gpu.clique 2 4 3", exact: true }).waitFor();
    await page.getByRole("row", { name: "a 1 of 2 3 of 4", exact: true }).waitFor();
  });
});

const rowsOfWorkloads = (page) => page.locator(".cards tbody th button").allInnerTexts();

function withMetadata(object, more) {
  return { ...object, metadata: { ...object.metadata, ...more } };
}

function member(name, size, milli) {
  return withMetadata(pod(name, milli), {
    labels: { "kerf.dev/gang": "band" },
    annotations: { "kerf.dev/gang-size": String(size) },
  });
}

/** Makes each poll bring new data, in which `change` may edit each answer. */
async function keepUpdating(page, change = () => {}) {
  let tick = 0;
  await page.route("**/api/*", async (route) => {
    const json = await (await route.fetch()).json();
    if (route.request().url().includes("status")) ++tick;
    change(json, tick);
    await route.fulfill({ json: { ...json, taken_at: tick, live: true } });
  });
}

const countGpusByTick = (json, tick) => json.top && (json.top.gpus = 100 + tick);

test("a link shows the same workloads, node and explanation, with the likely start", () => {
  const started = "2025-01-01T00:00:00Z";
  const annotations = { "kerf.dev/run-time": "2h" };
  const holder = {
    ...withMetadata(pod("x", 1000, "b"), { annotations }),
    status: { startTime: started },
  };
  const waiting = withMetadata(pod("next", 1000), { creationTimestamp: started });
  return withDashboard([node("a", 0), node("b", 1), holder, waiting], async (page) => {
    await page.getByLabel("Filter").fill("team");
    await page.getByRole("application").press("End");
    await page.getByRole("button", { name: "team/next" }).click();
    const link = page.url();
    await page.goto(link.split("#")[0]);
    await page.getByRole("row", { name: /team\/next.*in 2 h/ }).waitFor();
    await page.goto(link);
    await page.reload();
    await page.getByRole("dialog").getByText("likely to start in about 2 h").waitFor();
    await page.keyboard.press("Escape");
    assert.equal(await page.getByLabel("Filter").inputValue(), "team");
    await page.waitForURL(/#filter=team&node=b$/);
  });
});

test("the filter finds a queue, a gang, a running pod, and any waiting pod", () => {
  const child = { ...queue, metadata: { name: "lab" }, spec: { parent: "team" } };
  const owner = [{ kind: "ReplicaSet", name: "web", controller: true }];
  const objects = [
    ...[node("a"), node("b"), queue, child, member("m0", 2, 1000), member("m1", 2, 1000)],
    withMetadata(pod("web-x7", 900, "b", "other"), {
      ownerReferences: owner,
      labels: { "kerf.dev/queue": "lab" },
    }),
    ...Array.from({ length: 600 }, (_, i) => pod(`w${i}`, 1000, undefined, "crowd")),
  ];
  return withDashboard(objects, async (page) => {
    await page.getByText("And 502 more workloads").waitFor();
    for (const [words, found] of [
      ["LAB", "other/web"],
      ["band", "team/band"],
      ["web-x7", "other/web"],
      ["w599", "crowd/w599"],
    ]) {
      await page.getByLabel("Filter").fill(words);
      await page.waitForFunction(
        (name) => document.querySelector(".cards tbody")?.innerText.startsWith(name),
        found,
      );
      assert.deepEqual(await rowsOfWorkloads(page), [found]);
    }
    await page.getByLabel("Filter").fill("lab");
    await page.getByLabel("Map of 1 node.").waitFor();
    await page.locator("tr:has(th:text-is('team')) + tr th.child", { hasText: "lab" }).waitFor();
  });
});

test("updates go on behind a dialog, and keep the selected text", () =>
  withDashboard(small, async (page) => {
    const gpusShown = () => page.locator(".figures b").first().innerText();
    const nextUpdate = async () =>
      page.waitForFunction(
        (old) => document.querySelector(".figures b").innerText !== old,
        await gpusShown(),
      );
    await chosen(page, "a");
    await keepUpdating(page, (json, tick) => {
      countGpusByTick(json, tick);
      if (tick % 2) json.jobs?.reverse();
    });
    await page.locator(".cards .prose", { hasText: "fragmented" }).selectText();
    for (let i = 0; i < 3; ++i) await nextUpdate();
    assert.match(await page.evaluate(() => getSelection().toString()), /fragmented/);
    await page.getByRole("button", { name: "team/stuck" }).click();
    await nextUpdate();
    assert.ok(await page.getByRole("dialog").isVisible());
    await page.unrouteAll({ behavior: "ignoreErrors" });
  }));

test("a request that hangs times out, and the page recovers", () =>
  withDashboard(small, async (page) => {
    await chosen(page, "a");
    await page.route("**/api/status*", () => {}, { times: 1 });
    await page.getByRole("alert").getByText("Kerf does not answer.").waitFor();
    await page.getByRole("status").getByText("Snapshot of").waitFor();
  }));

test("a gang's remedies say what they are enough for", () =>
  withDashboard([node("a", 1), member("m0", 2, 800), member("m1", 2, 800)], async (page) => {
    await page.getByRole("button", { name: "team/band" }).click();
    await page.getByText("500/1000 of a GPU instead of 800/1000 in each pod of the gang").waitFor();
  }).then(() =>
    withDashboard([node("a", 1), member("m0", 3, 800)], async (page) => {
      await page.getByRole("button", { name: "team/band" }).click();
      await page.getByText("What must happen before Kerf looks for room").waitFor();
    }),
  ));

test("on a phone, a workload can be read without scrolling sideways", () =>
  withDashboard(
    small,
    async (page) => {
      const why = await page.locator(".cards .prose", { hasText: "fragmented" }).boundingBox();
      assert.ok(why.x >= 0 && why.x + why.width <= 380);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    },
    { viewport: { width: 380, height: 700 } },
  ));

test("the queues have a second table only where there are GPUs of AMD's", async () => {
  const heading = (page) => page.getByRole("heading", { name: "Queues, AMD's GPUs" });
  const red = node("red");
  red.metadata.labels = {};
  red.status.allocatable = { cpu: 64, memory: "256Gi", "amd.com/gpu": 8 };
  const both = { ...queue, spec: { guarantee: { "nvidia.com/gpu": 1, "amd.com/gpu": 7 } } };
  await withDashboard([node("a"), red, both], async (page) => {
    assert.match(await heading(page).locator("..").innerText(), /team[^]*\b7\b/);
  });
  await withDashboard(small, async (page) => {
    await chosen(page, "a");
    assert.equal(await heading(page).isVisible(), false);
  });
});
