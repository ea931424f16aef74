import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

export function launch() {
  const onPath = process.env.PATH.split(":")
    .map((dir) => join(dir, "chromium"))
    .find(existsSync);
  return chromium.launch({ executablePath: process.env.KERF_CHROMIUM ?? onPath });
}
