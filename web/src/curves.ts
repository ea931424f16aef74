import { lineChart } from "./chart";
import { policyColour } from "./colours";
import { causes, type Figure, type Summary } from "./data";
import { element, key, section } from "./dom";
import { decimal, percent } from "./format";

interface CurveOptions {
  title: string;
  note: string;
  figure: Figure;
  height: number;
  /** Omits loads below this percentage, and lets the vertical axis start above zero. */
  fromLoad?: number;
}

/** Plots one figure against load, with a line for each policy. */
function chart(summaries: Summary[], { figure, fromLoad, ...rest }: CurveOptions): HTMLElement {
  const lines = summaries.map(({ policy, curve }) => {
    const first = curve.load_percent.findIndex((load) => load >= (fromLoad ?? 0));
    return {
      label: policy,
      colour: policyColour(policy),
      x: curve.load_percent.slice(first),
      y: curve[figure].slice(first),
    };
  });
  const tick = (value: number): string => `${value}%`;
  return lineChart(lines, {
    ...rest,
    closeUp: fromLoad !== undefined,
    x: { label: "Load: GPUs requested so far", tick, exact: (load) => `At ${decimal(load)}% load` },
    y: { tick, exact: (value) => percent(value, 2) },
  });
}

function policyLegend(summaries: Summary[]): HTMLElement {
  return element("div", "legend", ...summaries.map((s) => key(policyColour(s.policy), s.policy)));
}

export function allocationSection(summaries: Summary[]): HTMLElement {
  const common = { figure: "allocated_percent", height: 300 } as const;
  return section(
    "Allocation against load",
    "A policy follows the diagonal for as long as every pod fits. Drag across a plot to zoom, and double-click to go back.",
    policyLegend(summaries),
    element(
      "div",
      "charts",
      chart(summaries, { ...common, title: "GPUs allocated", note: "The whole run." }),
      chart(summaries, {
        ...common,
        title: "Close up",
        note: "The last third of the run, where policies differ.",
        fromLoad: ((summaries[0]?.end.load_percent ?? 0) * 2) / 3,
      }),
    ),
  );
}

export function fragmentationSection(summaries: Summary[]): HTMLElement {
  const charts = causes.map((cause) =>
    chart(summaries, {
      title: cause.label,
      note: cause.meaning,
      figure: `${cause.key}_percent`,
      height: 230,
    }),
  );
  return section(
    "Fragmentation against load",
    "Fragmentation is the free GPU capacity that a GPU pod drawn at random from the workload could not use, as a percentage of all GPUs. Lower is better. Each plot has its own scale.",
    policyLegend(summaries),
    element("div", "charts", ...charts),
  );
}
