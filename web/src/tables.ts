import { colour, gpuLegend, policyColour } from "./colours";
import { causes, type Report, type Spread, type Summary } from "./data";
import { element, key, section, table } from "./dom";
import { count, percent } from "./format";

const sizeLabels: Record<string, string> = {
  no_gpu: "No GPU",
  share: "A share",
  "1_gpu": "1 GPU",
  "2_gpus": "2 GPUs",
  "3_to_4_gpus": "3–4 GPUs",
  "5_to_8_gpus": "5–8 GPUs",
  "9_or_more_gpus": "9 or more",
};

function policyCell({ policy }: Summary): HTMLTableCellElement {
  return element("th", "", key(policyColour(policy), policy));
}

function spreadCell(spread: Spread | null, { runs }: Summary): HTMLTableCellElement {
  if (!spread) return element("td", "", "–");
  const deviation = runs > 1 ? ` ±${spread.deviation.toFixed(2)}` : "";
  return element("td", "", percent(spread.mean, 2), element("small", "", deviation));
}

function idlePercent(summary: Summary): number {
  return 100 - summary.end.allocated_percent;
}

/** Returns a cell with a bar of the idle GPUs, split by cause. */
function idleCell(summary: Summary, report: Report, widest: number): HTMLTableCellElement {
  const parts = causes.map((c) => ({
    name: c.key as string,
    label: c.label,
    size: summary.end[`${c.key}_percent`],
  }));
  const usable = parts.reduce((rest, part) => rest - part.size, idlePercent(summary));
  parts.push({ name: "usable", label: "Free and usable", size: Math.max(0, usable) });
  const pieces = parts.map(({ name, label, size }) => {
    const piece = element("i");
    piece.style.background = colour(name);
    piece.style.width = `${(70 * size) / (widest || 1)}%`;
    piece.title = `${label}: ${percent(size, 2)}`;
    return piece;
  });
  const total = element("span", "", count((report.gpus * idlePercent(summary)) / 100, "GPU"));
  return element("td", "wide", element("div", "bar", ...pieces, total));
}

const ceilingLabels = [
  [
    "in_order_percent",
    "LP, in order",
    "Admitting pods of every size alike until the GPUs are full",
  ],
  ["oracle_percent", "LP ceiling", "Knowing every pod beforehand, and free to refuse any"],
] as const;

function ceilingRows([first]: Summary[], report: Report): HTMLTableCellElement[][] {
  const ceilings = report.ceilings.find(({ workload }) => workload === first?.workload);
  if (!ceilings) return [];
  return ceilingLabels.map(([field, label, meaning]) => [
    element("th", "", label),
    element("td", "", percent(ceilings.end[field], 2)),
    element("td", "", ceilings.at_100 ? percent(ceilings.at_100[field], 2) : "–"),
    element("td"),
    element("td", "wide", element("small", "", meaning)),
  ]);
}

export function rankingSection(summaries: Summary[], report: Report): HTMLElement {
  const widest = Math.max(...summaries.map(idlePercent));
  const legend = gpuLegend();
  legend.firstChild?.remove(); // The bars show only what is not allocated.
  return section(
    "Policies",
    "Best first, by the GPUs allocated when the run ends.",
    table(
      ["Policy", "Allocated at end", "At 100% load", "First refusal at", "Left idle, by cause"],
      summaries
        .map((summary) => [
          policyCell(summary),
          spreadCell(summary.allocated_percent, summary),
          spreadCell(summary.allocated_at_100_percent, summary),
          spreadCell(summary.first_refusal_load_percent, summary),
          idleCell(summary, report, widest),
        ])
        .concat(ceilingRows(summaries, report)),
    ),
    legend,
  );
}

function heatCell(value: number | null | undefined): HTMLTableCellElement {
  if (value == null) return element("td", "heat", "–");
  const cell = element("td", "heat", percent(value));
  cell.style.background = `rgb(${colour("heat")} / ${0.7 * value}%)`;
  return cell;
}

export function refusalSection(summaries: Summary[]): HTMLElement {
  const sizes = Object.entries(sizeLabels).filter(([size]) =>
    summaries.some((summary) => summary.refused_percent_by_size[size] != null),
  );
  return section(
    "Refused demand by pod size",
    "How much of each pod size's demand was refused over the whole run. This shows whether a policy raises its allocation by starving large pods.",
    table(
      ["Policy", ...sizes.map(([, label]) => label)],
      summaries.map((summary) => [
        policyCell(summary),
        ...sizes.map(([size]) => heatCell(summary.refused_percent_by_size[size])),
      ]),
    ),
  );
}
