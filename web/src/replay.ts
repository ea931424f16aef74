import { type Axis, type Line, lineChart } from "./chart";
import { colour } from "./colours";
import { element, key, section, table } from "./dom";
import { count, decimal, duration, percent } from "./format";

interface Waits {
  name: string;
  jobs: number;
  never_started: number;
  mean_wait_seconds: number;
  median_wait_seconds: number;
  p99_wait_seconds: number;
}

interface Queue extends Waits {
  gpu_hours: number;
  fair_share_received_percent: number;
  allocated_gpus: number[];
}

interface Run {
  order: "kerf" | "fifo";
  gpus: number;
  seconds: number;
  allocated_percent: number;
  fairness: number;
  evictions: number;
  gpu_hours_lost: number;
  tiers?: { summary: string[] };
  all: Waits;
  by_size: Waits[];
  by_queue: Queue[];
  timeline: { seconds: number[]; allocated_gpus: number[]; waiting_gpus: number[] };
}

/** What `kerf replay --output json` prints. */
export interface Replay {
  kind: "replay";
  runs: [Run, ...Run[]];
}

const queuesPlotted = 6;

function orderColour({ order }: Run): string {
  return colour(order === "kerf" ? "series-1" : "series-2");
}

function cell(text: string): HTMLTableCellElement {
  return element("td", "", text);
}

function legend(lines: Line[]): HTMLElement {
  return element("div", "legend", ...lines.map((line) => key(line.colour, line.label)));
}

/** A group in which no job started has no waiting times, although its figures are zero. */
function waitOf(group: Waits, seconds: number): string {
  return group.never_started < group.jobs ? duration(seconds) : "never started";
}

function headline(runs: Replay["runs"]): string {
  const sentences = runs.map(({ all, order }) => {
    if (all.never_started === all.jobs) return `No job starts under ${order}.`;
    const never =
      all.never_started > 0
        ? `, and ${decimal(all.never_started)} of ${decimal(all.jobs)} never start`
        : "";
    return `Jobs wait ${duration(all.mean_wait_seconds)} on average under ${order}${never}.`;
  });
  return sentences.join(" ");
}

function overview(runs: Run[]): HTMLElement {
  return table(
    ["Order", "Allocated", "Fairness", "Evictions", "GPU-hours lost", "Never started"],
    runs.map((run) => [
      element("th", "", key(orderColour(run), run.order)),
      cell(percent(run.allocated_percent)),
      cell(run.fairness.toFixed(3)),
      ...[run.evictions, run.gpu_hours_lost, run.all.never_started].map((amount) =>
        cell(decimal(amount)),
      ),
    ]),
  );
}

/**
 * Returns a table with a row for each group of jobs in each run, showing the mean wait as a bar.
 */
function waitTable<Group extends Waits>(
  heading: string,
  runs: Run[],
  groupsOf: (run: Run) => Group[],
  more: Record<string, (group: Group) => string> = {},
): HTMLElement {
  const rows = runs
    .flatMap((run) => groupsOf(run).map((group, position) => ({ run, group, position })))
    .sort((a, b) => a.position - b.position);
  const longest = rows.reduce((most, { group }) => Math.max(most, group.mean_wait_seconds), 1);
  return table(
    [
      heading,
      "Jobs",
      "Never started",
      "Median",
      "99th percentile",
      ...Object.keys(more),
      "Mean wait",
    ],
    rows.map(({ run, group }) => {
      const isFirst = run === runs[0];
      const bar = element("i");
      bar.style.background = orderColour(run);
      bar.style.width = `${(70 * group.mean_wait_seconds) / longest}%`;
      const mean = element(
        "span",
        "",
        `${waitOf(group, group.mean_wait_seconds)}${runs.length > 1 ? `, ${run.order}` : ""}`,
      );
      return [
        element("th", "", isFirst ? group.name : ""),
        cell(isFirst ? decimal(group.jobs) : ""),
        cell(decimal(group.never_started)),
        cell(waitOf(group, group.median_wait_seconds)),
        cell(waitOf(group, group.p99_wait_seconds)),
        ...Object.values(more).map((text) => cell(text(group))),
        element("td", "wide", element("div", "bar", bar, mean)),
      ];
    }),
  );
}

function timeChart(lines: Line[], title: string, note: string): HTMLElement {
  const end = Math.max(...lines.map(({ x }) => x[x.length - 1] ?? 0));
  const [seconds, unit] =
    end > 345_600 ? [86_400, "Days"] : end > 14_400 ? [3600, "Hours"] : [60, "Minutes"];
  const x: Axis = {
    label: `${unit} from the first submission`,
    tick: String,
    exact: (time) => `After ${duration(time * seconds)}`,
  };
  const scaled = lines.map((line) => ({ ...line, x: line.x.map((time) => time / seconds) }));
  return lineChart(scaled, { title, note, height: 280, x, y: { tick: decimal, exact: decimal } });
}

function timeSection(runs: Run[]): HTMLElement {
  const linesOf = (figure: "allocated_gpus" | "waiting_gpus"): Line[] =>
    runs
      .map((run) => ({
        label: run.order,
        colour: orderColour(run),
        x: run.timeline.seconds,
        y: run.timeline[figure],
      }))
      .reverse();
  return section(
    "GPUs over time",
    "Sampled at 1,000 evenly spaced times. Drag across a plot to zoom, and double-click to go back.",
    legend(linesOf("allocated_gpus").reverse()),
    element(
      "div",
      "charts",
      timeChart(linesOf("allocated_gpus"), "Allocated", "Held by running pods."),
      timeChart(linesOf("waiting_gpus"), "Waiting", "Requested by pods that have not started yet."),
    ),
  );
}

function queueSection(runs: Replay["runs"]): HTMLElement {
  const largest = [...runs[0].by_queue]
    .sort((a, b) => b.gpu_hours - a.gpu_hours)
    .slice(0, queuesPlotted)
    .map(({ name }) => name);
  const linesOf = (run: Run): Line[] =>
    largest.map((label, i) => ({
      label,
      colour: colour(`series-${i + 1}`),
      x: run.timeline.seconds,
      y: run.by_queue.find(({ name }) => name === label)?.allocated_gpus ?? [],
    }));
  return section(
    "Queues",
    "A queue's fair share is what it would hold at each moment if jobs could be divided to fit. The plots show the largest queues.",
    legend(linesOf(runs[0])),
    element(
      "div",
      "charts",
      ...runs.map((run) => timeChart(linesOf(run), `Under ${run.order}`, "GPUs allocated.")),
    ),
    waitTable("Queue", runs, (run) => run.by_queue, {
      "GPU-hours": (queue) => decimal(Math.round(queue.gpu_hours)),
      "Of fair share": (queue) => percent(queue.fair_share_received_percent),
    }),
  );
}

export function replayView({ runs }: Replay): HTMLElement[] {
  const [first] = runs;
  return [
    element("h1", "", headline(runs)),
    element(
      "p",
      "lead",
      `${count(first.all.jobs, "job")} · ${count(first.gpus, "GPU")} · ${duration(first.seconds)}`,
    ),
    overview(runs),
    section(
      "Waiting by size",
      "The time from submission to start, plus the time to restart after each eviction.",
      waitTable("Size", runs, (run) => [run.all, ...run.by_size]),
    ),
    timeSection(runs),
    ...runs.flatMap(({ order, tiers }) =>
      tiers
        ? [
            section(
              `Tiers, under ${order}`,
              tiers.summary[0] ?? "",
              ...tiers.summary.slice(1).map((text) => element("p", "", text)),
            ),
          ]
        : [],
    ),
    ...(first.by_queue.length > 1 ? [queueSection(runs)] : []),
  ];
}
