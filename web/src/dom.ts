type Child = Node | string;

/**
 * Creates an element. Strings become text nodes, so a name from a user's file is never parsed as
 * markup.
 */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function section(title: string, lead: string, ...children: Child[]): HTMLElement {
  return element("section", "", element("h2", "", title), element("p", "lead", lead), ...children);
}

/** The row is known by the text of its first cell. */
function rowOf(cells: HTMLTableCellElement[]): HTMLElement {
  const row = element("tr", "", ...cells);
  row.dataset.key = cells[0]?.textContent ?? "";
  return row;
}

export function table(headings: string[], rows: HTMLTableCellElement[][]): HTMLElement {
  const head = element("tr", "", ...headings.map((text) => element("th", "", text)));
  const body = element("tbody", "", ...rows.map(rowOf));
  return element("div", "scrolls", element("table", "", element("thead", "", head), body));
}

/** Returns a legend entry: a colour swatch with its label. */
export function key(colour: string, label: string): HTMLElement {
  const swatch = element("i", "swatch");
  swatch.style.background = colour;
  return element("span", "key", swatch, label);
}

/** Calls `draw` once `box` has a width, and whenever that changes. */
export function onWidth(box: HTMLElement, draw: (width: number) => void): void {
  let drawn = 0;
  new ResizeObserver(() => {
    if (box.clientWidth > 0 && box.clientWidth !== drawn) draw((drawn = box.clientWidth));
  }).observe(box);
}
