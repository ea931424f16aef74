import { element, table } from "../dom";
import { type Explanation, get } from "./api";

const body = element("div");
const close = element("button", "", "Close");
const dialog = element("dialog", "", body, close);
close.addEventListener("click", () => dialog.close());

function contentOf({ summary, remedies = [], constraints = [] }: Explanation): HTMLElement[] {
  const content: HTMLElement[] = summary.map((sentence) => element("p", "", sentence));
  if (remedies.length > 0) {
    content.push(
      element("h3", "", "Any of these would let it run, the smallest first"),
      element("ol", "", ...remedies.map(({ remedy }) => element("li", "", remedy))),
    );
  }
  if (constraints.length > 0) {
    const rows = constraints.map((row) =>
      Object.values(row).map((value, i) => element(i ? "td" : "th", "", String(value))),
    );
    content.push(table(["Ruled out", "Nodes", "By this alone"], rows));
  }
  return content;
}

async function explain(pod: string): Promise<void> {
  const title = element("h2", "", pod);
  dialog.setAttribute("aria-label", pod);
  body.replaceChildren(title, element("p", "", "Analysing…"));
  document.body.append(dialog);
  dialog.showModal();
  const slash = pod.indexOf("/");
  const content = await get<Explanation>("explain", {
    namespace: pod.slice(0, slash),
    name: pod.slice(slash + 1),
  }).then(contentOf, (error: Error) => [element("p", "", error.message)]);
  if (title.isConnected) body.replaceChildren(title, ...content);
}

/**
 * Returns whether the dialog is open. The page must not be redrawn meanwhile, because closing the
 * dialog returns the focus to the button that opened it.
 */
export function isExplaining(): boolean {
  return dialog.open;
}

/** Returns a button that shows a pod's "namespace/name" and opens its explanation. */
export function podButton(pod: string): HTMLElement {
  const button = element("button", "link", pod);
  button.addEventListener("click", () => void explain(pod));
  return button;
}

/** Replaces the contents of `box`, keeping its table's scroll position and the focused button. */
export function refill(box: HTMLElement, ...children: HTMLElement[]): void {
  const focused = box.contains(document.activeElement) ? document.activeElement?.textContent : null;
  const { scrollLeft = 0, scrollTop = 0 } = box.querySelector(".scrolls") ?? {};
  box.replaceChildren(...children);
  box.querySelector(".scrolls")?.scrollTo(scrollLeft, scrollTop);
  const buttons = Array.from(box.querySelectorAll("button"));
  buttons.find((button) => button.textContent === focused)?.focus({ preventScroll: true });
}
