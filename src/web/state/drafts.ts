// What has been typed and not yet sent. It is kept in the browser, so that no reload, redraw or wrong click loses it.

import { useContext, useMemo } from "preact/hooks";
import { SessionContext } from "./session.js";

const PREFIX = "sixphase.draft.1.";

export interface Draft<T> {
  read(): T | undefined;
  /** With nothing, the draft is removed. */
  write(value: T | undefined): void;
}

/** A draft belongs to whoever is signed in. Without a name, or before signing in, nothing is stored. */
export function useDraft<T>(name: string | undefined): Draft<T> {
  const owner = useContext(SessionContext)?.caller.name;
  return useMemo(() => {
    const key = owner && name && PREFIX + JSON.stringify([owner, name]);
    return {
      read: () => (key ? (JSON.parse(localStorage.getItem(key) ?? "null") ?? undefined) : undefined),
      write(value) {
        if (!key) return;
        try {
          if (value === undefined) localStorage.removeItem(key);
          else localStorage.setItem(key, JSON.stringify(value));
        } catch {
          // The browser has no room. The text is still on the page, and must still be able to go.
        }
      },
    };
  }, [owner, name]);
}

/** For signing out. */
export function forgetDrafts(): void {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX)) localStorage.removeItem(key);
}
