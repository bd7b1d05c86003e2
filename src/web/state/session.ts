import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { Client, ServiceError } from "../../api/client.js";
import { messageOf } from "../../errors.js";

export interface Session {
  client: Client;
  signOut(): void;
}

interface SignInState {
  session: Session | undefined;
  isRedeeming: boolean;
  /** Why the browser is not signed in, if it expected to be. */
  problem: string | undefined;
  signIn(key: string): Promise<void>;
}

/** Not a cookie: Azure's host reads the key only from a header, and a cookie would go to every port of localhost. */
const STORED_KEY = "sixphase.key";
const LINK = "#sign-in=";

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("A view was shown before signing in.");
  return session;
}

export function useSignIn(): SignInState {
  const [key, setKey] = useState(() => localStorage.getItem(STORED_KEY));
  const [isRedeeming, setRedeeming] = useState(() => location.hash.startsWith(LINK));
  const [problem, setProblem] = useState<string>();

  const keep = (next: string | null, why?: string): void => {
    if (next) localStorage.setItem(STORED_KEY, next);
    else localStorage.removeItem(STORED_KEY);
    setKey(next);
    setProblem(why);
  };

  useEffect(() => {
    const redeemLink = (): void => {
      if (!location.hash.startsWith(LINK)) return;
      const code = location.hash.slice(LINK.length);
      history.replaceState(null, "", location.pathname);
      setRedeeming(true);
      redeem(code)
        .then(keep, (error) => setProblem(messageOf(error)))
        .finally(() => setRedeeming(false));
    };
    const followOtherTabs = (): void => setKey(localStorage.getItem(STORED_KEY));
    redeemLink();
    addEventListener("hashchange", redeemLink);
    addEventListener("storage", followOtherTabs);
  }, []);

  const session = useMemo(() => {
    if (!key) return undefined;
    const fetchOrSignOut = async (request: Request): Promise<Response> => {
      const response = await fetch(request);
      if (response.status === 401 && localStorage.getItem(STORED_KEY) === key)
        keep(null, "The service no longer accepts this browser's key.");
      return response;
    };
    return {
      client: new Client({ url: location.origin, key, fetch: fetchOrSignOut }),
      signOut: () => keep(null),
    };
  }, [key]);

  const signIn = async (given: string): Promise<void> => {
    if (!/^[ -~]+$/.test(given) || !(await isAccepted(given)))
      throw new Error("That is not this service's key.");
    keep(given);
  };
  return { session, isRedeeming, problem, signIn };
}

async function redeem(code: string): Promise<string> {
  const response = await fetch("sign-in", { method: "POST", headers: { "x-sign-in-code": code } });
  if (!response.ok) throw new Error("That link has been used, or has expired. Paste the key instead.");
  return (await response.json()).key;
}

async function isAccepted(key: string): Promise<boolean> {
  try {
    await new Client({ url: location.origin, key }).list(1);
    return true;
  } catch (error) {
    if (error instanceof ServiceError && error.status === 401) return false;
    throw error;
  }
}
