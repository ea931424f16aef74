import "uplot/dist/uPlot.min.css";
import "./report.css";

import uplotLicence from "uplot/LICENSE";
import { discardCharts } from "./chart";
import { clusterSection } from "./cluster";
import { allocationSection, fragmentationSection } from "./curves";
import type { Report, Summary } from "./data";
import { element } from "./dom";
import { count, percent } from "./format";
import { type Replay, replayView } from "./replay";
import { rankingSection, refusalSection } from "./tables";

function headline(report: Report, [best, second]: Summary[]): string {
  if (!best) return "No run falls in this shard.";
  const result = `${best.policy} allocates ${percent(best.allocated_percent.mean)} of the GPUs`;
  if (!second) return `${result}.`;
  const lead = (report.gpus * (best.allocated_percent.mean - second.allocated_percent.mean)) / 100;
  if (lead < 0.5) return `${result}, level with ${second.policy}.`;
  return `${result}, ${count(lead, "GPU")} more than ${second.policy}.`;
}

function facts(report: Report, [first]: Summary[]): string {
  const { index, count: shards } = report.shard;
  return [
    count(report.nodes, "node"),
    count(report.gpus, "GPU"),
    first && `up to ${percent(first.end.load_percent, 0)} load`,
    report.shuffle ? "shuffled" : "in file order",
    shards > 1 && `only the runs of shard ${index}/${shards}`,
    shards === 1 && first && first.runs > 1 && `mean of ${first.runs} seeds ± standard deviation`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function workloadView(report: Report, workload: string): HTMLElement[] {
  const summaries = report.summaries
    .filter((summary) => summary.workload === workload)
    .sort((a, b) => b.allocated_percent.mean - a.allocated_percent.mean);
  const top = [
    element("h1", "", headline(report, summaries)),
    element("p", "lead", facts(report, summaries)),
  ];
  if (summaries.length === 0) return top;
  return [
    ...top,
    rankingSection(summaries, report),
    allocationSection(summaries),
    fragmentationSection(summaries),
    refusalSection(summaries),
    clusterSection(summaries, report),
  ];
}

/** Shows the page, and returns a function that redraws it. */
function showPage(beside: HTMLElement, view: () => HTMLElement[]): () => void {
  const main = element("main");
  const draw = (): void => {
    discardCharts();
    main.replaceChildren(...view());
  };
  // A canvas does not pick up changes of the style sheet, so it must be redrawn.
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  const credit = element("summary", "", "Plots are drawn with uPlot");
  document.body.append(
    element("header", "", element("b", "", "Kerf"), beside),
    main,
    element("footer", "", element("details", "", credit, element("pre", "", uplotLicence))),
  );
  draw();
  return draw;
}

function showSimulation(report: Report): void {
  const workloads = [...new Set(report.summaries.map((summary) => summary.workload))];
  const picker = element("select", "", ...workloads.map((name) => new Option(name, name)));
  const workload = workloads.length > 1 ? picker : element("strong", "", workloads[0] ?? "none");
  const view = (): HTMLElement[] => workloadView(report, picker.value);
  picker.addEventListener("change", showPage(element("label", "", "Workload ", workload), view));
}

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as Report | Replay;
if ("kind" in data) showPage(element("span", "", "Replay"), () => replayView(data));
else showSimulation(data);
