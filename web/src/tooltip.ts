import { element } from "./dom";

const box = element("div", "tooltip");

/** Shows a title and label-value rows next to the point (x, y), staying inside the window. */
export function showTooltip(
  x: number,
  y: number,
  title: string,
  rows: [label: Node | string, value: string][],
): void {
  const lines = rows.map(([label, value]) =>
    element("div", "", element("span", "", label), element("span", "", value)),
  );
  box.replaceChildren(element("strong", "", title), ...lines);
  document.body.append(box);
  const left = x + 16 + box.offsetWidth < innerWidth ? x + 16 : x - 16 - box.offsetWidth;
  box.style.left = `${Math.max(0, left)}px`;
  box.style.top = `${Math.max(0, Math.min(y + 16, innerHeight - box.offsetHeight - 8))}px`;
}

export function hideTooltip(): void {
  box.remove();
}
