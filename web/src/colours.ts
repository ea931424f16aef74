import { causes } from "./data";
import { element, key } from "./dom";

/** Returns a colour from the style sheet, in the current light or dark scheme. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const policies = [
  "kerf",
  "fgd",
  "best-fit",
  "dot-product",
  "gpu-packing",
  "gpu-clustering",
  "random",
  "kube-scheduler",
  "kube-most-allocated",
];

/** A policy has the same colour in every report, so that reports can be compared side by side. */
export function policyColour(policy: string): string {
  return colour(`series-${policies.indexOf(policy) + 1}`);
}

export function gpuLegend(): HTMLElement {
  return element(
    "div",
    "legend",
    key(colour("allocated"), "Allocated"),
    ...causes.map((cause) => key(colour(cause.key), cause.label)),
    key(colour("usable"), "Free and usable"),
  );
}
