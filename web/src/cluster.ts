import { gpuLegend } from "./colours";
import type { Report, Summary } from "./data";
import { element, section } from "./dom";
import { count, percent } from "./format";
import { gpuMap, type MappedNode } from "./gpu_map";

function freeMilli({ atEnd }: MappedNode): number {
  return atEnd[2].reduce((sum, free) => sum + free, 0);
}

/** Describes a node's GPUs, such as "1 × RTX 3090 + 3 × RTX 3070". */
function hardwareOf({ node }: MappedNode): string {
  const counts = new Map<string, number>();
  for (const { model } of node.gpus) counts.set(model, (counts.get(model) ?? 0) + 1);
  return [...counts].map(([model, n]) => `${n} × ${model || "GPU"}`).join(" + ");
}

function groupByHardware(report: Report, summary: Summary): [string, MappedNode[]][] {
  const groups = new Map<string, MappedNode[]>();
  report.pictured_nodes.forEach((node, i) => {
    const atEnd = summary.picture.nodes[i];
    if (!atEnd || node.gpus.length === 0) return;
    const hardware = hardwareOf({ node, atEnd });
    if (!groups.has(hardware)) groups.set(hardware, []);
    groups.get(hardware)?.push({ node, atEnd });
  });
  return [...groups].sort(([, a], [, b]) => gpusIn(b) - gpusIn(a));
}

function gpusIn(nodes: MappedNode[]): number {
  return nodes.reduce((sum, { node }) => sum + node.gpus.length, 0);
}

function groupRow(hardware: string, nodes: MappedNode[], cell: number): HTMLElement {
  const healthy = nodes.flatMap(({ node }) => node.gpus).filter((gpu) => gpu.healthy).length;
  const free = nodes.reduce((sum, node) => sum + freeMilli(node), 0);
  const allocated = healthy > 0 ? 100 - free / (10 * healthy) : 0;
  const facts = `${count(nodes.length, "node")}, ${percent(allocated)} allocated`;
  nodes.sort((a, b) => freeMilli(a) - freeMilli(b));
  const map = gpuMap(nodes, gpusIn(nodes) / nodes.length, cell);
  map.setAttribute("role", "img");
  map.setAttribute("aria-label", `${hardware}: ${facts}`);
  const label = element("div", "", element("h3", "", hardware), element("p", "", facts));
  return element("div", "group", label, map);
}

export function clusterSection(summaries: Summary[], report: Report): HTMLElement {
  const gpus = report.pictured_nodes.reduce((sum, node) => sum + node.gpus.length, 0);
  const cell = Math.max(6, Math.min(32, Math.round(650 / Math.sqrt(gpus))));
  const picture = element("div", "picture");
  const buttons = summaries.map((summary) => {
    const button = element("button", "", summary.policy);
    button.addEventListener("click", () => {
      for (const other of buttons) other.setAttribute("aria-pressed", String(other === button));
      picture.replaceChildren(
        ...groupByHardware(report, summary).map(([name, nodes]) => groupRow(name, nodes, cell)),
        element("p", "lead", `The run of ${summary.policy} with seed ${summary.picture.seed}.`),
      );
    });
    return button;
  });
  buttons[0]?.click();
  const shown = report.pictured_nodes.length;
  const sample = shown < report.nodes ? ` This is an even sample of ${count(shown, "node")}.` : "";
  return section(
    "The GPUs at the end",
    `Each square is a GPU and each column is a node, fullest first. If most pods could not use a GPU's free part, its colour shows the main cause. Point at a node for details.${sample}`,
    element("div", "tabs", ...buttons),
    gpuLegend(),
    picture,
  );
}
