import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

export { launch } from "./launch.js";

export const kerf =
  process.env.KERF ?? fileURLToPath(new URL("../../build/bin/kerf", import.meta.url));
export const folder = mkdtempSync(join(tmpdir(), "kerf-"));
after(() => rmSync(folder, { recursive: true }));
