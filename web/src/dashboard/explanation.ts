import { element, table } from "../dom";
import { type Explanation, get } from "./api";
import { patch } from "./patch";
import { changeView, currentView } from "./view";

const title = element("h2");
const body = element("div");
const close = element("button", "", "Close");
const dialog = element("dialog", "", title, body, close);
close.addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => {
  if (!dialog.open) changeView({ pod: "" });
});

function contentOf(explanation: Explanation): HTMLElement[] {
  const { summary, remedies = [], constraints = [], remedies_title: heading } = explanation;
  const content: HTMLElement[] = summary.map((sentence) => element("p", "", sentence));
  if (remedies.length > 0) {
    content.push(
      element("h3", "", heading ?? ""),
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

/** Opens, updates or closes the dialog, so that it explains the pod of the current view. */
export async function showExplanation(): Promise<void> {
  const { pod } = currentView();
  if (!pod) return dialog.close();
  if (!dialog.open || title.textContent !== pod) {
    title.textContent = pod;
    dialog.setAttribute("aria-label", pod);
    body.replaceChildren(element("p", "", "Analysing…"));
    if (!dialog.isConnected) document.body.append(dialog);
    if (!dialog.open) dialog.showModal();
  }
  const slash = pod.indexOf("/");
  const content = await get<Explanation>("explain", {
    namespace: pod.slice(0, slash),
    name: pod.slice(slash + 1),
  }).then(contentOf, (error: Error) => [element("p", "", error.message)]);
  if (dialog.open && title.textContent === pod) patch(body, ...content);
}

/** Takes the dialog off the page, and leaves the pod in the view. */
export function hideExplanation(): void {
  dialog.removeAttribute("open");
  dialog.remove();
}

/** Returns a button that opens the explanation of a pod, given as "namespace/name". */
export function podButton(pod: string, label = pod): HTMLElement {
  const button = element("button", "link", label);
  button.dataset.pod = pod;
  return button;
}

document.addEventListener("click", ({ target }) => {
  const pod = target instanceof HTMLElement ? target.dataset.pod : undefined;
  if (pod === undefined) return;
  changeView({ pod });
  void showExplanation();
});
