import "uplot/dist/uPlot.min.css";
import "../report.css";
import "./dashboard.css";

import uplotLicence from "uplot/LICENSE";
import { discardCharts } from "../chart";
import { element } from "../dom";
import {
  type Cluster,
  get,
  hasToken,
  type NodeDetails,
  Refusal,
  type Sample,
  type Status,
  useToken,
  type Workloads,
} from "./api";
import { hideExplanation, showExplanation } from "./explanation";
import { MapView } from "./map";
import * as panels from "./panels";
import { isSelected, patch } from "./patch";
import { signInForm } from "./sign_in";
import { clearStatus, notices, showNoAnswer, showStatus, statusLine } from "./status";
import { changeView, currentView } from "./view";
import { workloadList } from "./workloads";

const betweenPolls = 1000;

const filter = element("input");
const signOut = element("button", "", "Sign out");
const main = element("main");
const boxes = {
  figures: element("div", "figures"),
  workloads: element("div"),
  node: element("aside"),
  models: element("div"),
  queues: element("div"),
  amdQueues: element("div"),
  racks: element("div"),
  idle: element("div"),
  trends: element("div", "charts"),
};
const map = new MapView(([node]) => {
  changeView({ node });
  void showNode();
});

function part(title: string, ...children: HTMLElement[]): HTMLElement {
  return element("section", "", element("h2", "", title), ...children);
}

const racksPart = part("Racks", boxes.racks);
const amdQueuesPart = part("Queues, AMD's GPUs", boxes.amdQueues);
const parts = [
  boxes.figures,
  part("Workloads", boxes.workloads),
  part("GPUs", panels.legend(), element("div", "beside", map.root, boxes.node)),
  racksPart,
  part("Queues", boxes.queues),
  amdQueuesPart,
  part("Held but hardly used", boxes.idle),
  part("Models", boxes.models),
  part("Trends", boxes.trends),
];

/** What is on the page. `words` is the filter for which `workloads` were fetched. */
let shown: { cluster: Cluster; samples: Sample[]; workloads: Workloads; words: string } | undefined;
/** Grows with each sign-in and sign-out, so that an answer to an earlier visitor is dropped. */
let visit = 0;

function wantedWords(): string {
  return currentView().filter.trim().toLowerCase();
}

async function showNode(): Promise<void> {
  const node = map.current();
  if (!node) return patch(boxes.node, element("p", "lead", "No node with GPUs matches."));
  const content = await get<NodeDetails>("node", { name: node[0] }).then(
    (details) => panels.nodeDetails(node, shown?.cluster.map.names ?? [], details),
    (error: Error) => [element("h3", "", node[0]), element("p", "lead", error.message)],
  );
  if (map.current() === node) patch(boxes.node, ...content);
}

function draw(): void {
  if (!shown) return;
  const { cluster, samples, workloads, words } = shown;
  if (!boxes.figures.isConnected) main.replaceChildren(...parts);
  signOut.hidden = !hasToken();
  map.show(cluster.map, {
    words,
    nodes: new Set(workloads.nodes.map(({ node }) => node)),
    chosen: currentView().node,
  });
  patch(boxes.figures, ...panels.figures(cluster));
  patch(boxes.workloads, ...workloadList(workloads, currentView().filter !== ""));
  patch(boxes.models, panels.models(cluster));
  patch(boxes.queues, ...panels.queues(cluster.top.queues, words));
  const amdQueues = cluster.top.amd_queues ?? [];
  amdQueuesPart.hidden = amdQueues.length === 0;
  patch(boxes.amdQueues, ...(amdQueuesPart.hidden ? [] : panels.queues(amdQueues, words)));
  racksPart.hidden = cluster.top.levels.length === 0;
  patch(boxes.racks, ...(racksPart.hidden ? [] : panels.racks(cluster, words)));
  patch(boxes.idle, ...panels.idleGpus(cluster, words));
  if (!isSelected(boxes.trends)) {
    discardCharts();
    boxes.trends.replaceChildren(...panels.trends(samples));
  }
  void showNode();
  void showExplanation();
}

/** Fetches and draws whatever differs from what is shown. */
async function update(takenAt = shown?.cluster.taken_at): Promise<void> {
  const [ownVisit, words] = [visit, wantedWords()];
  const known = takenAt === shown?.cluster.taken_at ? shown : undefined;
  if (known?.words === words) return;
  const [cluster, { samples }, workloads] = await Promise.all([
    known?.cluster ?? get<Cluster>("cluster"),
    known ?? get<{ samples: Sample[] }>("trend"),
    get<Workloads>("jobs", { filter: words }),
  ]);
  // The visitor may have typed on meanwhile. The next poll makes up for what is dropped here.
  if (ownVisit !== visit || words !== wantedWords() || (known && known !== shown)) return;
  shown = { cluster, samples, workloads, words };
  draw();
}

function askForAToken(why: string): void {
  ++visit;
  shown = undefined;
  useToken("");
  signOut.hidden = true;
  clearStatus();
  hideExplanation();
  const form = signInForm(why, () => void poll(++visit));
  main.replaceChildren(form);
  form.querySelector("input")?.focus();
}

async function poll(ownVisit: number): Promise<void> {
  if (ownVisit !== visit) return;
  try {
    if (!document.hidden) {
      const status = await get<Status>("status");
      if (ownVisit === visit) await update(status.taken_at);
      if (ownVisit === visit) showStatus(status);
    }
  } catch (error) {
    if (ownVisit !== visit) return;
    if (error instanceof Refusal && [401, 403].includes(error.status))
      return askForAToken(error.message);
    showNoAnswer((error as Error).message);
  }
  setTimeout(() => void poll(ownVisit), betweenPolls);
}

/** A failure is left to the next poll, which reports it. */
function followFilter(): void {
  if (shown) update().catch(() => undefined);
}

filter.type = "search";
filter.placeholder = "Workload, team, queue, node…";
filter.value = currentView().filter;
filter.setAttribute("aria-label", "Filter");
filter.addEventListener("input", () => {
  changeView({ filter: filter.value });
  followFilter();
});
addEventListener("hashchange", () => {
  filter.value = currentView().filter;
  draw();
  followFilter();
});
signOut.hidden = true;
signOut.addEventListener("click", () => askForAToken("You have signed out."));
boxes.node.setAttribute("aria-label", "The chosen node");
map.root.addEventListener("focus", () => boxes.node.setAttribute("aria-live", "polite"));
map.root.addEventListener("blur", () => boxes.node.removeAttribute("aria-live"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
document.body.append(
  element("header", "", element("b", "", "Kerf"), filter, statusLine, signOut),
  notices,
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
void poll(visit);
