import { lineChart } from "../chart";
import { colour } from "../colours";
import { element, key, table } from "../dom";
import { count, decimal, duration, percent } from "../format";
import type { Cluster, MappedNode, NodeDetails, Queue, Sample, Usage } from "./api";
import { podButton } from "./explanation";
import { gpus, type State, stateNames, states } from "./states";

const mostQueuesShown = 100;
const mostRacksShown = 50;

function cell(...children: (Node | string)[]): HTMLTableCellElement {
  return element("td", "", ...children);
}

function bar(parts: [colour: string, amount: number][], whole: number): HTMLElement {
  const pieces = parts.map(([name, amount]) => {
    const piece = element("i");
    piece.style.background = `var(--${name})`;
    piece.style.width = `${(100 * amount) / (whole || 1)}%`;
    return piece;
  });
  return element("div", "bar", ...pieces);
}

function partsOf(usage: Usage): [State, number][] {
  return stateNames.map((state) => [
    state,
    state === "usable" ? usage.free - usage.unusable : usage[state],
  ]);
}

export function legend(): HTMLElement {
  return element(
    "div",
    "legend",
    ...stateNames.map((state) => key(`var(--${state})`, states[state])),
  );
}

export function figures({ top, waiting, map }: Cluster): HTMLElement[] {
  const figure = (value: string, words: string): HTMLElement =>
    element("div", "", element("b", "", value), element("span", "", words));
  return [
    figure(gpus(top.gpus), `GPUs on ${count(map.nodes.length, "node")}`),
    figure(percent((100 * top.allocated) / (top.gpus || 1)), "allocated"),
    figure(gpus(top.free - top.unusable), "free and usable"),
    figure(gpus(top.unusable), "free but unusable"),
    figure(gpus(top.waiting), `requested, with ${count(waiting.count, "pod")} waiting`),
  ];
}

export function models({ top }: Cluster): HTMLElement {
  const rows = top.models.map((model) => [
    element("th", "", model.model),
    ...[model.gpus, model.allocated, model.free, model.unusable].map((amount) =>
      cell(gpus(amount)),
    ),
    element("td", "wide", bar(partsOf(model), model.gpus)),
  ]);
  return table(["Model", "GPUs", "Allocated", "Free", "Unusable", "Breakdown"], rows);
}

/** Lists each queue before its children. It keeps those that match, and their branches of the tree. */
function asTree(all: Queue[], filter: string): (Queue & { depth: number })[] {
  const names = new Set(all.map(({ queue }) => queue));
  const children = new Map<string | undefined, Queue[]>();
  for (const one of all) {
    const parent = names.has(one.parent) ? one.parent : undefined;
    (children.get(parent) ?? children.set(parent, []).get(parent))?.push(one);
  }
  const branch = (one: Queue, depth: number, isWanted: boolean): ReturnType<typeof asTree> => {
    const matches = isWanted || one.queue.toLowerCase().includes(filter);
    const below = (children.get(one.queue) ?? []).flatMap((child) =>
      branch(child, depth + 1, matches),
    );
    return matches || below.length > 0 ? [{ ...one, depth }, ...below] : [];
  };
  return (children.get(undefined) ?? []).flatMap((one) => branch(one, 0, false));
}

export function queues(every: Queue[], filter: string): HTMLElement[] {
  const all = asTree(every, filter);
  if (all.length === 0)
    return [element("p", "lead", filter ? "No queues match." : "There are no queues.")];
  const shown = all.slice(0, mostQueuesShown);
  const largest = Math.max(
    ...shown.map((one) => Math.max(one.guarantee, one.allocated + one.waiting)),
  );
  const rows = shown.map((queue) => {
    const parts = bar(
      [
        ["allocated", queue.allocated - queue.borrowed],
        ["borrowed", queue.borrowed],
        ["waiting", queue.waiting],
      ],
      largest,
    );
    const mark = element("u");
    mark.style.left = `${(100 * queue.guarantee) / (largest || 1)}%`;
    parts.append(mark);
    const name = element("th", queue.depth > 0 ? "child" : "", queue.queue);
    name.style.paddingLeft = `${16 * queue.depth}px`;
    return [
      name,
      cell(gpus(queue.guarantee)),
      cell(queue.limit === null ? "none" : gpus(queue.limit)),
      ...[queue.allocated, queue.borrowed, queue.waiting].map((amount) => cell(gpus(amount))),
      element("td", "wide", parts),
    ];
  });
  const keys = {
    allocated: "Within its guarantee",
    borrowed: "Borrowed",
    waiting: "Waiting",
    text: "Guarantee",
  };
  return [
    element(
      "div",
      "legend",
      ...Object.entries(keys).map(([name, label]) => key(`var(--${name})`, label)),
    ),
    table(["Queue", "Guarantee", "Limit", "Allocated", "Borrowed", "Waiting", "GPUs"], rows),
    ...more(all.length - shown.length, "queue", "Use the filter to find them."),
  ];
}

function more(left: number, noun: string, advice: string): HTMLElement[] {
  return left > 0 ? [element("p", "lead", `And ${count(left, `more ${noun}`)}. ${advice}`)] : [];
}

export function racks({ top }: Cluster, filter: string): HTMLElement[] {
  const levels = top.levels.map((one) => [
    element("th", "", one.level),
    cell(String(one.domains)),
    cell(gpus(one.largest_domain)),
    cell(gpus(one.largest_gang_now)),
  ]);
  const matching = top.racks.filter(({ rack }) => rack.toLowerCase().includes(filter));
  const rows = matching
    .slice(0, mostRacksShown)
    .map((one) => [
      element("th", "", one.rack),
      cell(`${one.idle_nodes} of ${one.nodes}`),
      cell(`${gpus(one.idle)} of ${gpus(one.gpus)}`),
    ]);
  return [
    table(["Level", "Domains", "GPUs of the largest", "Largest gang that fits now"], levels),
    ...(rows.length > 0 ? [table(["Rack", "Idle nodes", "Idle GPUs"], rows)] : []),
    ...more(matching.length - rows.length, "rack", "Use the filter to find them."),
  ];
}

export function idleGpus({ top }: Cluster, filter: string): HTMLElement[] {
  if (top.idle_pods.length === 0)
    return [
      element(
        "p",
        "lead",
        "None found. GPU use is measured only by agents that run with --measure.",
      ),
    ];
  const rows = top.idle_pods
    .filter(({ pod, queue }) => `${pod} ${queue}`.toLowerCase().includes(filter))
    .map((one) => [
      element("th", "", podButton(one.pod)),
      cell(one.queue),
      ...[one.held, one.mean, one.peak, one.would_do].map((amount) => cell(gpus(amount))),
      cell(`${one.history} ${duration(3600 * one.hours)}`),
    ]);
  const sums = top.idle_queues.map(
    ({ queue, held, would_do: enough }) => `${queue || "no queue"}: ${gpus(held - enough)}`,
  );
  return [
    element("p", "lead", `GPUs that could be given back, by queue. ${sums.join(" · ")}`),
    table(["Pod", "Queue", "Held", "Mean", "Peak", "Suggested share", "History"], rows),
  ];
}

function tenantLine(tenant: NodeDetails["tenants"][number]): HTMLElement {
  const notes = [
    `${decimal(tenant.milli / 10)}%`,
    ...(tenant.is_a_reservation ? ["reserved"] : []),
    ...(tenant.shares_a_claim ? ["the same part, by a shared claim"] : []),
  ];
  const who = tenant.pod === null ? "A pod that only the agent sees" : podButton(tenant.pod);
  const line = element("div", "", who, ` ${notes.join(", ")}`);
  line.dataset.key = tenant.pod ?? "";
  return line;
}

export function nodeDetails(
  [name, cards]: MappedNode,
  names: string[],
  { summary, tenants, gpus: details }: NodeDetails,
): HTMLElement[] {
  const gibibytes = (mebibytes: number): string => decimal(mebibytes / 1024);
  const rows = details.map((gpu, position) => {
    const lines = tenants.filter((tenant) => tenant.position === position).map(tenantLine);
    const state = (names[cards[position]?.[1] ?? -1] ?? "usable") as State;
    const words = states[state].replace(/^./, (first) => first.toLowerCase());
    if (gpu.free_milli > 0)
      lines.push(
        element("div", "", key(`var(--${state})`, `${decimal(gpu.free_milli / 10)}% ${words}`)),
      );
    const memory =
      gpu.mebibytes > 0
        ? `, ${gibibytes(gpu.free_mebibytes)} of ${gibibytes(gpu.mebibytes)} GiB free`
        : "";
    return element(
      "li",
      "",
      element("b", "", `GPU ${gpu.gpu}`),
      element("div", "", element("small", "", gpu.model + memory), ...lines),
    );
  });
  return [
    element("h3", "", name),
    element("p", "lead", summary.join(" ")),
    element("ul", "", ...rows),
  ];
}

export function trends(samples: Sample[]): HTMLElement[] {
  const now = samples[samples.length - 1]?.[0] ?? 0;
  if (samples.length < 2)
    return [
      element(
        "p",
        "lead",
        "Trends appear after the dashboard has watched a live cluster for a while.",
      ),
    ];
  const chart = (
    title: string,
    note: string,
    series: [label: string, colour: string, field: number][],
  ): HTMLElement =>
    lineChart(
      series.map(([label, name, field]) => ({
        label,
        colour: colour(name),
        x: samples.map(([at]) => (at - now) / 1000),
        y: samples.map((sample) => (sample[field] ?? 0) / 1000),
      })),
      {
        title,
        note,
        height: 180,
        x: {
          label: "Ago",
          tick: (time) => duration(-time),
          exact: (time) => `${duration(-time)} ago`,
        },
        y: { tick: decimal, exact: gpus },
      },
    );
  return [
    chart("Allocated", "GPUs held by pods.", [["Allocated", "allocated", 1]]),
    chart("Free", "Usable in green, and unusable in amber.", [
      ["Usable", "usable", 2],
      ["Unusable", "too_small", 3],
    ]),
    chart("Waiting", "GPUs requested by waiting pods.", [["Waiting", "borrowed", 4]]),
  ];
}
