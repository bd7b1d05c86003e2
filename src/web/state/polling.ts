import { useEffect, useState } from "preact/hooks";

export interface Loaded<T> {
  /** The last good answer. It stays while later requests fail. */
  value?: T;
  error?: unknown;
}

const HIDDEN_MS = 30_000;

export function useIsVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

/** Loads now, whenever `inputs` change, and every `everyMs` if that is given. A failure is tried again. */
export function useLoaded<T>(
  load: () => Promise<T>,
  inputs: readonly unknown[],
  everyMs?: number,
): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const isVisible = useIsVisible();

  useEffect(() => {
    let timer: number | undefined;
    let isCurrent = true;
    const poll = async (): Promise<void> => {
      const result: Loaded<T> = await load().then(
        (value) => ({ value }),
        (error) => ({ error }),
      );
      if (!isCurrent) return;
      setLoaded(({ value }) => ({ value, ...result }));
      const waitMs = everyMs ?? (result.error ? 3000 : undefined);
      if (waitMs) timer = window.setTimeout(poll, isVisible ? waitMs : Math.max(waitMs, HIDDEN_MS));
    };
    void poll();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [...inputs, everyMs, isVisible]);
  return loaded;
}
