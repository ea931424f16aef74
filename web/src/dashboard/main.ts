import "uplot/dist/uPlot.min.css";
import "../report.css";
import "./dashboard.css";

import uplotLicence from "uplot/LICENSE";
import { discardCharts } from "../chart";
import { element } from "../dom";
import {
  type Cluster,
  get,
  type MappedNode,
  type NodeDetails,
  Refusal,
  type Sample,
  type Status,
  useToken,
} from "./api";
import { isExplaining, refill } from "./explanation";
import { MapView } from "./map";
import * as panels from "./panels";

const betweenPolls = 1000;

const status = element("span");
const filter = element("input");
const boxes = {
  figures: element("div", "figures"),
  node: element("aside"),
  models: element("div"),
  queues: element("div"),
  waiting: element("div"),
  racks: element("div"),
  idle: element("div"),
  trends: element("div", "charts"),
};
const map = new MapView((node) => void showNode(node));
const main = element("main");
let cluster: Cluster | undefined;
let samples: Sample[] = [];

async function showNode(node: MappedNode | undefined): Promise<void> {
  if (!node || !cluster)
    return refill(boxes.node, element("p", "lead", "No node with GPUs matches."));
  const { names } = cluster.map;
  const details = await get<NodeDetails>("node", { name: node[0] }).catch(() => undefined);
  if (details && map.current() === node && !isExplaining())
    refill(boxes.node, ...panels.nodeDetails(node, names, details));
}

function draw(): void {
  if (!cluster) return;
  const words = filter.value.trim().toLowerCase();
  map.keepTo(words);
  refill(boxes.figures, ...panels.figures(cluster));
  refill(boxes.models, panels.models(cluster));
  const queues = cluster.top.queues.filter(({ queue }) => queue.toLowerCase().includes(words));
  refill(boxes.queues, ...(queues.length === 0 && words ? [] : panels.queues(queues)));
  refill(boxes.waiting, ...panels.waitingPods(cluster, words));
  racksPart.hidden = cluster.top.levels.length === 0;
  refill(boxes.racks, ...(racksPart.hidden ? [] : panels.racks(cluster, words)));
  refill(boxes.idle, ...panels.idleGpus(cluster, words));
  discardCharts();
  refill(boxes.trends, ...panels.trends(samples));
  void showNode(map.current());
}

function part(title: string, ...children: HTMLElement[]): HTMLElement {
  return element("section", "", element("h2", "", title), ...children);
}

const racksPart = part("Racks", boxes.racks);
const parts = [
  boxes.figures,
  part("GPUs", panels.legend(), element("div", "beside", map.root, boxes.node)),
  part("Waiting pods", boxes.waiting),
  racksPart,
  part("Queues", boxes.queues),
  part("Held but hardly used", boxes.idle),
  part("Models", boxes.models),
  part("Trends", boxes.trends),
];

function askForAToken(why: string): void {
  const input = element("input");
  input.type = "password";
  input.autocomplete = "off";
  input.pattern = " *[!-~]+ *";
  const form = element(
    "form",
    "",
    element("h1", "", "Sign in"),
    element("p", "lead", `${why} To get a token, run kubectl create token ACCOUNT.`),
    element("label", "", "Token ", input),
    element("button", "", "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    useToken(input.value);
    void poll();
  });
  cluster = undefined;
  status.textContent = "";
  main.replaceChildren(form);
  input.focus();
}

async function refresh(): Promise<void> {
  const { taken_at: takenAt, live, current } = await get<Status>("status");
  if (takenAt !== cluster?.taken_at && !isExplaining()) {
    if (!cluster) main.replaceChildren(...parts);
    [cluster, { samples }] = await Promise.all([
      get<Cluster>("cluster"),
      get<{ samples: Sample[] }>("trend"),
    ]);
    map.show(cluster.map);
    draw();
  }
  const time = new Date(takenAt).toLocaleString();
  say(
    !live
      ? `Snapshot of ${time}`
      : current
        ? "Live"
        : `The API server does not answer. As of ${time}`,
  );
}

/** Sets the status only if it differs, because a screen reader announces it each time it is set. */
function say(words: string): void {
  if (status.textContent !== words) status.textContent = words;
}

async function poll(): Promise<void> {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    if (error instanceof Refusal && [401, 403].includes(error.status))
      return askForAToken(error.message);
    say("Kerf does not answer. This may be out of date.");
  }
  setTimeout(() => void poll(), betweenPolls);
}

filter.type = "search";
filter.placeholder = "Node, model, namespace or queue";
filter.setAttribute("aria-label", "Filter");
filter.addEventListener("input", draw);
status.setAttribute("role", "status");
boxes.node.setAttribute("aria-label", "The chosen node");
map.root.addEventListener("focus", () => boxes.node.setAttribute("aria-live", "polite"));
map.root.addEventListener("blur", () => boxes.node.removeAttribute("aria-live"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
document.body.append(
  element("header", "", element("b", "", "Kerf"), filter, status),
  main,
  element(
    "footer",
    "",
    element(
      "details",
      "",
      element("summary", "", "Plots are drawn with uPlot"),
      element("pre", "", uplotLicence),
    ),
  ),
);
void poll();
