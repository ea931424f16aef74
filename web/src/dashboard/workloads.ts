import { element, table } from "../dom";
import { count, duration } from "../format";
import type { Workload, Workloads } from "./api";
import { podButton } from "./explanation";
import { gpus } from "./states";

const mostNodesNamed = 4;
const headings = ["Workload", "Queue", "State", "GPUs", "Likely start", "Where, or why not"];

function stateOf(one: Workload): string {
  const place = one.position === null ? "" : `, number ${one.position} in line`;
  if (one.state !== "partly running")
    return `${one.state} for ${duration(one.age_seconds)}${place}`;
  return `${one.running_pods} of ${count(one.running_pods + one.waiting_pods, "pod")} running${place}`;
}

function whereOrWhy({ nodes, why }: Workload): string {
  const names = nodes ? nodes.split(" ") : [];
  const left = names.length - mostNodesNamed;
  const where = names.slice(0, mostNodesNamed).join(", ") + (left > 0 ? ` and ${left} more` : "");
  return [where && `On ${where}.`, why].filter(Boolean).join(" ");
}

function rowOf(one: Workload): HTMLTableCellElement[] {
  const button = podButton(`${one.namespace}/${one.pod}`, `${one.namespace}/${one.name}`);
  return [
    element("th", "", button, element("small", "", ` ${one.kind}`)),
    ...[one.queue, stateOf(one), gpus(one.gpus), one.start ?? ""].map((text) =>
      element("td", "", text),
    ),
    element("td", "prose", whereOrWhy(one)),
  ];
}

export function workloadList(
  { jobs, count: all, summary }: Workloads,
  isFiltered: boolean,
): HTMLElement[] {
  if (all === 0) return [element("p", "lead", "No workloads match.")];
  const list = table(headings, jobs.map(rowOf));
  // On a narrow screen each row becomes a card, in which each cell shows its heading.
  list.classList.add("cards");
  for (const cell of Array.from(list.querySelectorAll("td")))
    cell.dataset.heading = headings[cell.cellIndex];
  const left = all - jobs.length;
  const more = left > 0 ? `And ${count(left, "more workload")}. Use the filter to find them.` : "";
  const lead = [...summary, isFiltered ? `The filter finds ${count(all, "workload")}.` : ""];
  return [element("p", "lead", lead.join(" ").trim()), list, element("p", "lead", more)];
}
