import uPlot from "uplot";
import { colour } from "./colours";
import { element, key, onWidth } from "./dom";
import { hideTooltip, showTooltip } from "./tooltip";

export interface Line {
  label: string;
  colour: string;
  x: number[];
  y: number[];
}

export interface Axis {
  label?: string;
  tick: (value: number) => string;
  /** Formats a value for the tooltip. */
  exact: (value: number) => string;
}

export interface ChartOptions {
  title: string;
  note: string;
  height: number;
  x: Axis;
  y: Axis;
  /** Lets the vertical axis start above zero. */
  closeUp?: boolean;
}

function axis({ label, tick }: Axis): uPlot.Axis {
  return {
    label,
    labelFont: "12px system-ui, sans-serif",
    labelSize: 18,
    size: label ? 28 : 48,
    font: "12px system-ui, sans-serif",
    stroke: colour("muted"),
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
    values: (_plot, ticks): string[] => ticks.map((value) => tick(+value.toFixed(2))),
  };
}

function describeCursor(plot: uPlot, lines: Line[], { x, y }: ChartOptions): void {
  const { idx: index, left = 0, top = 0 } = plot.cursor;
  if (index == null) return hideTooltip();
  const rows = lines
    .map((line, i) => ({ line, value: plot.data[i + 1]?.[index] }))
    .flatMap(({ line, value }) => (value == null ? [] : [{ line, value }]))
    .sort((a, b) => b.value - a.value);
  const area = plot.over.getBoundingClientRect();
  showTooltip(
    area.left + left,
    area.top + top,
    x.exact(plot.data[0][index] ?? 0),
    rows.map(({ line, value }) => [key(line.colour, line.label), y.exact(value)]),
  );
}

const plots: uPlot[] = [];

/**
 * Destroys all plots. uPlot listens to window events, so a plot stays alive until it is destroyed.
 */
export function discardCharts(): void {
  for (const plot of plots.splice(0)) plot.destroy();
  hideTooltip();
}

export function lineChart(lines: Line[], options: ChartOptions): HTMLElement {
  const { title, note, height } = options;
  const data = uPlot.join(lines.map(({ x, y }): uPlot.AlignedData => [x, y]));
  const fromZero: uPlot.Range.Function = (_plot, _min, max) => [0, 1.05 * max || 1];
  const settings: Omit<uPlot.Options, "width"> = {
    height,
    padding: [8, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false },
    scales: { x: { time: false }, y: options.closeUp ? {} : { range: fromZero } },
    axes: [axis(options.x), axis(options.y)],
    series: [
      {},
      ...lines.map((line) => ({
        label: line.label,
        stroke: line.colour,
        width: line.x.length > 500 ? 1.25 : 2,
        spanGaps: true,
        points: { show: false },
      })),
    ],
    hooks: { setCursor: [(plot): void => describeCursor(plot, lines, options)] },
  };

  const box = element("div", "plot");
  box.style.height = `${height}px`;
  box.setAttribute("role", "img");
  box.setAttribute("aria-label", `${title}. ${options.x.label ?? ""}`);
  let plot: uPlot | undefined;
  onWidth(box, (width) => {
    if (plot) plot.setSize({ width, height });
    else plots.push((plot = new uPlot({ ...settings, width }, data, box)));
  });
  const caption = element("figcaption", "", element("h3", "", title), element("p", "", note));
  return element("figure", "", caption, box);
}
