// Tells the visitor how far the page can be trusted.

import { element } from "../dom";
import { duration } from "../format";
import type { Status } from "./api";
import { patch } from "./patch";

export const statusLine = element("span");
statusLine.setAttribute("role", "status");

const trouble = element("span");
trouble.setAttribute("role", "alert");
// The age changes every second, so it is outside the alert, which a screen reader announces.
const age = element("span");
const warning = element("p", "warning", trouble, " ", age);
const missing = element("div");
export const notices = element("div", "notices", warning, missing);
warning.hidden = true;

/** When the data on the page was last known to be true, by the browser's clock. */
let trueAt: number | undefined;

function show(status: string, problem: string): void {
  patch(statusLine, new Text(status));
  patch(trouble, new Text(problem));
  warning.hidden = !problem;
  document.body.classList.toggle("stale", !!problem);
  const since = trueAt === undefined ? undefined : new Date(trueAt).toLocaleString();
  const seconds = (Date.now() - (trueAt ?? 0)) / 1000;
  patch(age, new Text(since ? `This is as of ${since}, ${duration(seconds)} ago.` : ""));
}

export function showStatus(status: Status): void {
  trueAt = status.live ? Date.now() - 1000 * status.age_seconds : undefined;
  patch(
    missing,
    ...status.warnings.map((text) => element("p", "notice", `Incomplete: the dashboard ${text}`)),
  );
  if (!status.live) show(`Snapshot of ${new Date(status.taken_at).toLocaleString()}`, "");
  else show(status.current ? "Live" : "Out of date", status.problem);
}

export function showNoAnswer(why: string): void {
  show("Out of date", why);
}

export function clearStatus(): void {
  trueAt = undefined;
  missing.replaceChildren();
  show("", "");
}
