import { createContext } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";

export const TitleContext = createContext<(title: string | undefined) => void>(() => {});

/** Names what a view shows in the browser's tab, once that is known. */
export function useTitle(title: string | undefined): void {
  const setTitle = useContext(TitleContext);
  useLayoutEffect(() => {
    setTitle(title);
    return () => setTitle(undefined);
  }, [setTitle, title]);
}
