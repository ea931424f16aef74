import { colour } from "./colours";
import { causes, type NodeAtEnd, type PicturedNode } from "./data";
import { element, key, onWidth } from "./dom";
import { decimal } from "./format";
import { hideTooltip, showTooltip } from "./tooltip";

export interface MappedNode {
  node: PicturedNode;
  atEnd: NodeAtEnd;
}

const gpusPerColumn = 8;

/** Returns the colour name and the label for the free part of a GPU. */
function freePart({ node, atEnd }: MappedNode, gpu: number): { name: string; label: string } {
  if (!node.gpus[gpu]?.healthy) return { name: "text", label: "unhealthy" };
  const free = atEnd[2][gpu] ?? 0;
  if (free === 0) return { name: "allocated", label: "full" };
  const cause = causes.find((candidate) => candidate.key[0] === atEnd[3][gpu]);
  const words = cause?.label.replace(/^./, (first) => first.toLowerCase()) ?? "usable";
  return { name: cause?.key ?? "usable", label: `${decimal(free / 10)}% free, ${words}` };
}

function describe(mapped: MappedNode, event: PointerEvent): void {
  const { node, atEnd } = mapped;
  showTooltip(event.clientX, event.clientY, node.name, [
    ["CPU", `${decimal(atEnd[0] / 1000)} of ${decimal(node.cpu_milli / 1000)} cores free`],
    ["Memory", `${decimal(atEnd[1] / 1024)} of ${decimal(node.memory_mib / 1024)} GiB free`],
    ...node.gpus.map((gpu, position): [Node, string] => {
      const { name, label } = freePart(mapped, position);
      return [key(colour(name), `${gpu.index} ${gpu.model}`), label];
    }),
  ]);
}

function drawNode(
  pen: CanvasRenderingContext2D,
  mapped: MappedNode,
  cell: number,
  paint: Map<string, string>,
): void {
  mapped.node.gpus.forEach(({ healthy }, gpu) => {
    const x = cell * Math.floor(gpu / gpusPerColumn);
    const y = cell * (gpu % gpusPerColumn);
    const side = cell - 1;
    const free = healthy ? (mapped.atEnd[2][gpu] ?? 0) / 1000 : 1;
    pen.fillStyle = paint.get("allocated") ?? "";
    pen.fillRect(x, y, side, side);
    pen.fillStyle = paint.get(freePart(mapped, gpu).name) ?? "";
    pen.fillRect(x, y, side, side * free);
  });
}

/** Draws nodes that have `gpus` GPUs each, as columns of squares `cell` pixels apart. */
export function gpuMap(nodes: MappedNode[], gpus: number, cell: number): HTMLElement {
  const tileWidth = cell * Math.ceil(gpus / gpusPerColumn) + Math.ceil(cell / 6);
  const tileHeight = cell * Math.min(gpus, gpusPerColumn) + Math.ceil(cell / 2);
  const names = ["allocated", "usable", "text", ...causes.map((cause) => cause.key)];
  const paint = new Map(names.map((name) => [name, colour(name)]));
  const canvas = element("canvas");
  const box = element("div", "gpus", canvas);
  let perRow = 1;

  onWidth(box, (available) => {
    perRow = Math.max(1, Math.min(nodes.length, Math.floor(available / tileWidth)));
    const height = tileHeight * Math.ceil(nodes.length / perRow);
    canvas.style.height = `${height}px`;
    canvas.width = perRow * tileWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    if (!pen) return;
    nodes.forEach((mapped, i) => {
      pen.resetTransform();
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.translate(tileWidth * (i % perRow), tileHeight * Math.floor(i / perRow));
      drawNode(pen, mapped, cell, paint);
    });
  });
  canvas.addEventListener("pointermove", (event) => {
    const column = Math.min(perRow - 1, Math.floor(event.offsetX / tileWidth));
    const mapped = nodes[perRow * Math.floor(event.offsetY / tileHeight) + column];
    if (mapped) describe(mapped, event);
    else hideTooltip();
  });
  canvas.addEventListener("pointerleave", hideTooltip);
  return box;
}
