// Updates the page in place, so that new data does not take away the focus, a selection of text or
// a scroll position.

/** Whether some of the selected text is in `node`. */
export function isSelected(node: Node): boolean {
  const selection = getSelection();
  return !!selection && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

/** An element with a `data-key` stands for the same thing in every update. Others go by position. */
function keysOf(nodes: Node[]): string[] {
  let unkeyed = 0;
  return nodes.map((node) => {
    const key = node instanceof HTMLElement ? node.dataset.key : undefined;
    return `${node.nodeName} ${key === undefined ? unkeyed++ : `=${key}`}`;
  });
}

function patchNode(old: Node, fresh: Node): void {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (!isSelected(old)) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of Array.from(fresh.attributes)) {
    // The page's security policy allows a style only as a property.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else old.setAttribute(name, value);
  }
  patch(old, ...Array.from(fresh.childNodes));
}

/** Makes the children of `box` equal to `children`. They must have no listeners of their own. */
export function patch(box: HTMLElement, ...children: Node[]): void {
  const present = Array.from(box.childNodes);
  const byKey = new Map(keysOf(present).map((key, i) => [key, present[i]]));
  const wanted = keysOf(children).map((key, i) => {
    const [old, fresh] = [byKey.get(key), children[i] as Node];
    byKey.delete(key);
    if (old) patchNode(old, fresh);
    return old ?? fresh;
  });
  const kept = new Set(wanted);
  for (const node of present) if (!kept.has(node)) node.remove();
  wanted.forEach((node, i) => {
    // Moving a node would clear its focus or selection, so the nodes before it move instead.
    if (node.parentNode === box && (isSelected(node) || node.contains(document.activeElement)))
      while (box.childNodes[i] !== node) box.childNodes[i]?.remove();
    else if (box.childNodes[i] !== node) box.insertBefore(node, box.childNodes[i] ?? null);
  });
}
