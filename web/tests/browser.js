import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const kerf =
  process.env.KERF ?? fileURLToPath(new URL("../../build/bin/kerf", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "kerf-"));
after(() => rmSync(folder, { recursive: true }));

export function launch() {
  const onPath = process.env.PATH.split(":")
    .map((dir) => join(dir, "chromium"))
    .find(existsSync);
  return chromium.launch({ executablePath: process.env.KERF_CHROMIUM ?? onPath });
}
