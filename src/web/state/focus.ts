/**
 * A control that has done its work often leaves the page, and a browser then sends the keyboard back to the top.
 * This moves the focus to the nearest thing that held the control instead, until the function that it returns is called.
 */
export function keepFocusWithin(root: HTMLElement): () => void {
  let path: EventTarget[] = [];
  const note = (event: FocusEvent): void => {
    path = event.composedPath();
  };
  const observer = new MutationObserver(() => {
    const holder = path.find((node) => node instanceof HTMLElement && node.isConnected);
    if (document.activeElement !== document.body || holder === path[0] || !(holder instanceof HTMLElement))
      return;
    if (!holder.hasAttribute("tabindex")) holder.tabIndex = -1;
    holder.focus({ preventScroll: true });
  });
  root.addEventListener("focusin", note);
  observer.observe(root, { childList: true, subtree: true });
  return () => {
    root.removeEventListener("focusin", note);
    observer.disconnect();
  };
}
