import { colour } from "../colours";
import { element } from "../dom";
import { count } from "../format";
import { hideTooltip, showTooltip } from "../tooltip";
import type { GpuMap, MappedGpu, MappedNode } from "./api";
import { type State, stateNames, states } from "./states";

const gpusPerColumn = 8;

type Box = [x: number, y: number, width: number, height: number];

/** The map has the nodes in `nodes`, and those with `words` in a name of their own. */
interface Selection {
  words: string;
  nodes: Set<string>;
  chosen: string;
}

interface Layout {
  cell: number;
  tileWidth: number;
  tileHeight: number;
  perRow: number;
  /** The height reserved for the node's name, or zero if tiles are too small to show one. */
  caption: number;
}

function tenantsOf([, , , ...pairs]: MappedGpu): [namespace: number, milli: number][] {
  return pairs.flatMap((name, i) => (i % 2 ? [] : [[name, pairs[i + 1] ?? 0] as [number, number]]));
}

/**
 * The map of the cluster, in which each GPU is a square that fills from the bottom. Only the rows
 * in view are drawn.
 */
export class MapView {
  private readonly canvas = element("canvas");
  private readonly spacer = element("div", "", this.canvas);
  readonly root = element("div", "map", this.spacer);
  private all: GpuMap = { names: [], nodes: [] };
  private shown: MappedNode[] = [];
  private filter = { words: "", nodes: new Set<string>() };
  private chosen = "";
  private layout: Layout = { cell: 8, tileWidth: 8, tileHeight: 8, perRow: 1, caption: 0 };
  private isDrawDue = false;

  constructor(private readonly onChoose: (node: MappedNode) => void) {
    this.root.tabIndex = 0;
    this.root.setAttribute("role", "application");
    this.root.addEventListener("scroll", () => this.drawSoon());
    this.root.addEventListener("keydown", (event) => this.onKey(event));
    this.canvas.addEventListener("click", (event) => this.choose(this.nodeAt(event)));
    this.canvas.addEventListener("pointermove", (event) => this.describe(event));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    new ResizeObserver(() => this.arrange()).observe(this.root);
  }

  show(map: GpuMap, selection: Selection): void {
    const isAnother = selection.chosen !== this.chosen;
    [this.all, this.filter, this.chosen] = [map, selection, selection.chosen];
    this.arrange();
    if (isAnother) this.scrollTo(this.current());
  }

  /** Returns the chosen node's latest data, or the first node if the chosen one is not shown. */
  current(): MappedNode | undefined {
    return this.shown.find(([name]) => name === this.chosen) ?? this.shown[0];
  }

  private arrange(): void {
    const { words, nodes } = this.filter;
    const matches = this.all.names.map((name) => name.toLowerCase().includes(words));
    const hasIt = (gpu: MappedGpu): boolean =>
      !!matches[gpu[0]] || tenantsOf(gpu).some(([name]) => matches[name]);
    this.shown = this.all.nodes.filter(
      ([name, gpus]) => nodes.has(name) || name.toLowerCase().includes(words) || gpus.some(hasIt),
    );
    this.root.setAttribute(
      "aria-label",
      `Map of ${count(this.shown.length, "node")}. Arrow keys choose one.`,
    );

    const most = this.shown.reduce((largest, [, gpus]) => Math.max(largest, gpus.length), 1);
    const size = this.shown.length;
    const cell = size <= 24 ? 30 : size <= 120 ? 15 : size <= 600 ? 9 : 6;
    const caption = size <= 24 ? 18 : 0;
    const [columns, rows] = [Math.ceil(most / gpusPerColumn), Math.min(most, gpusPerColumn)];
    // With captions, a node is a row of GPUs; without them, it is a column.
    const tileWidth = caption
      ? Math.max(cell * rows, 120) + 16
      : cell * columns + Math.ceil(cell / 5);
    const tileHeight = cell * (caption ? columns : rows) + caption + Math.ceil(cell / 2);
    const perRow = Math.max(1, Math.floor((this.root.clientWidth - 4) / tileWidth));
    this.layout = { cell, tileWidth, tileHeight, perRow, caption };
    this.spacer.style.height = `${tileHeight * Math.ceil(size / perRow) + 4}px`;
    this.drawSoon();
  }

  private drawSoon(): void {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    requestAnimationFrame(() => {
      this.isDrawDue = false;
      this.draw();
    });
  }

  private draw(): void {
    const { clientWidth: width, clientHeight: height, scrollTop } = this.root;
    const { tileWidth, tileHeight, perRow, caption } = this.layout;
    this.canvas.style.width = `${width}px`;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.fillStyle = pen.strokeStyle = colour("text");
    // Setting a colour is slower than filling a rectangle, so rectangles are grouped by colour.
    const boxes = new Map<string, Box[]>(stateNames.map((state) => [state, []]));
    const first = perRow * Math.floor(scrollTop / tileHeight);
    const last = perRow * Math.ceil((scrollTop + height) / tileHeight);
    const current = this.current();
    this.shown.slice(first, last).forEach((node, i) => {
      const x = 2 + tileWidth * (i % perRow);
      const y = 2 + tileHeight * Math.floor((first + i) / perRow) - scrollTop;
      if (caption) {
        pen.font = `${node === current ? "bold " : ""}12px system-ui, sans-serif`;
        pen.fillText(node[0], x, y + 12, tileWidth - 16);
      } else if (node === current) {
        pen.strokeRect(x - 1, y - 1, tileWidth, tileHeight - this.layout.cell / 2);
      }
      node[1].forEach((gpu, position) => this.addGpu(boxes, gpu, position, x, y + caption));
    });
    for (const [state, all] of boxes) {
      pen.fillStyle = colour(state);
      for (const box of all) pen.fillRect(...box);
    }
  }

  private addGpu(
    boxes: Map<string, Box[]>,
    gpu: MappedGpu,
    position: number,
    left: number,
    top: number,
  ): void {
    const { cell, caption } = this.layout;
    const [along, across] = [position % gpusPerColumn, Math.floor(position / gpusPerColumn)];
    const x = left + cell * (caption ? along : across);
    const y = top + cell * (caption ? across : along);
    const side = cell - (cell > 10 ? 2 : 1);
    const seam = cell > 10 ? 1 : 0;
    let filled = 0;
    const add = (state: string, milli: number): void => {
      const part = Math.min((side * milli) / 1000, side - filled);
      const gap = filled > 0 && part > 2 ? seam : 0;
      filled += part;
      if (part > 0) boxes.get(state)?.push([x, y + side - filled, side, part - gap]);
    };
    for (const [, milli] of tenantsOf(gpu)) add("allocated", milli);
    add("reserved", gpu[2]);
    add(this.all.names[gpu[1]] ?? "usable", 1000);
  }

  private nodeAt({ offsetX, offsetY }: MouseEvent): MappedNode | undefined {
    const { tileWidth, tileHeight, perRow } = this.layout;
    const column = Math.floor(offsetX / tileWidth);
    const row = Math.floor((offsetY + this.root.scrollTop) / tileHeight);
    return column < perRow ? this.shown[perRow * row + column] : undefined;
  }

  private describe(event: PointerEvent): void {
    const node = this.nodeAt(event);
    if (!node) return hideTooltip();
    const { names } = this.all;
    showTooltip(
      event.clientX,
      event.clientY,
      node[0],
      node[1].slice(0, 16).map((gpu) => [
        names[gpu[0]] ?? "",
        tenantsOf(gpu)
          .map(([name, milli]) => `${names[name] ?? ""} ${milli / 10}%`)
          .join(", ") || states[names[gpu[1]] as State],
      ]),
    );
  }

  private choose(node: MappedNode | undefined): void {
    if (!node) return;
    this.chosen = node[0];
    this.scrollTo(node);
    this.onChoose(node);
  }

  private scrollTo(node: MappedNode | undefined): void {
    if (!node) return;
    const { tileHeight, perRow } = this.layout;
    const top = tileHeight * Math.floor(this.shown.indexOf(node) / perRow);
    const { scrollTop, clientHeight } = this.root;
    this.root.scrollTop = Math.min(top, Math.max(scrollTop, top + tileHeight + 4 - clientHeight));
    this.drawSoon();
  }

  private onKey(event: KeyboardEvent): void {
    const { perRow } = this.layout;
    const steps: Record<string, number> = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -perRow,
      ArrowDown: perRow,
      Home: -Infinity,
      End: Infinity,
    };
    const step = steps[event.key];
    const current = this.current();
    if (step === undefined || !current) return;
    event.preventDefault();
    const position = this.shown.indexOf(current) + step;
    this.choose(this.shown[Math.max(0, Math.min(position, this.shown.length - 1))]);
  }
}
