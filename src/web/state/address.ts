import { useEffect, useState } from "preact/hooks";

/** Where in the page the user is: `#/section/id?query`. It is all in the fragment, so neither host needs routes. */
export interface Address {
  section: string;
  id: string | undefined;
  query: URLSearchParams;
}

export const runLink = (id: string): string => `#/runs/${encodeURIComponent(id)}`;
export const batchLink = (id: string): string => `#/features/${encodeURIComponent(id)}`;
export const featureLink = (batchId: string, featureId: string): string =>
  `${batchLink(batchId)}?feature=${encodeURIComponent(featureId)}`;
export const evaluationLink = (id: string): string => `#/evaluations/${encodeURIComponent(id)}`;

export function go(link: string): void {
  location.hash = link;
}

/** Changes one parameter, and makes no step for Back. With no value, it is removed. */
export function setQuery(name: string, value: string | undefined): void {
  const [path, query] = location.hash.split("?");
  const next = new URLSearchParams(query);
  if (value) next.set(name, value);
  else next.delete(name);
  history.replaceState(history.state, "", `${path || "#/"}${next.size > 0 ? `?${next}` : ""}`);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  const [path = "", query] = hash.split("?");
  const [, section, id] = path.split("/");
  return { section: section || "runs", id: id || undefined, query: new URLSearchParams(query) };
}
