// What the visitor has chosen to look at. It is kept in the URL, so that a link shows the same.

export interface View {
  filter: string;
  node: string;
  /** The "namespace/name" of the pod whose explanation is open. */
  pod: string;
}

export function currentView(): View {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const read = (name: keyof View): string => parameters.get(name) ?? "";
  return { filter: read("filter"), node: read("node"), pod: read("pod") };
}

export function changeView(change: Partial<View>): void {
  const entries = Object.entries({ ...currentView(), ...change }).filter(([, value]) => value);
  const hash = new URLSearchParams(entries).toString();
  history.replaceState(null, "", hash ? `#${hash}` : location.pathname);
}
