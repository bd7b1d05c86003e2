import { useEffect, useMemo, useState } from "preact/hooks";
import { Client } from "../../api/client.js";
import { messageOf } from "../../errors.js";
import { forgetDrafts } from "./drafts.js";
import { type Identity, identify, signOutOfEntra } from "./identity.js";
import { useLoaded } from "./polling.js";
import type { Session } from "./session.js";

export interface SignInState {
  session: Session | undefined;
  /** Undefined until the service has said. */
  identity: Identity | undefined;
  /** Why it has not. It is asked again. */
  error: unknown;
  /** Why the browser is not signed in, if it expected to be. */
  problem: string | undefined;
  signIn(key: string): Promise<void>;
}

/** Not a cookie: Azure's host reads the key only from a header, and a cookie would go to every port of localhost. */
const STORED_KEY = "sixphase.key";
const LINK = "#sign-in=";

const storedKey = (): string | undefined => localStorage.getItem(STORED_KEY) ?? undefined;

export function useSignIn(): SignInState {
  const [key, setKey] = useState(storedKey);
  const [isRedeeming, setRedeeming] = useState(() => location.hash.startsWith(LINK));
  const [problem, setProblem] = useState<string>();
  const [timesRefused, setTimesRefused] = useState(0);
  const { value, error } = useLoaded(
    async () => ({ key, identity: await identify(key) }),
    [key, timesRefused],
  );
  const identity = !isRedeeming && value?.key === key ? value?.identity : undefined;
  const caller = identity?.kind === "known" ? identity.caller : undefined;

  const keep = (next: string | undefined, why?: string): void => {
    if (next) localStorage.setItem(STORED_KEY, next);
    else localStorage.removeItem(STORED_KEY);
    setKey(next);
    setProblem(why);
  };
  const dropKey = (): void => {
    if (storedKey() === key) keep(undefined, "The service no longer accepts this browser's key.");
  };

  useEffect(() => {
    const redeemLink = (): void => {
      if (!location.hash.startsWith(LINK)) return;
      const code = location.hash.slice(LINK.length);
      history.replaceState(null, "", location.pathname);
      setRedeeming(true);
      redeem(code)
        .then(keep, (failure) => setProblem(messageOf(failure)))
        .finally(() => setRedeeming(false));
    };
    const followOtherTabs = (): void => setKey(storedKey());
    redeemLink();
    addEventListener("hashchange", redeemLink);
    addEventListener("storage", followOtherTabs);
  }, []);
  useEffect(() => {
    if (key && identity?.kind === "unknown") dropKey();
  }, [key, identity]);

  const client = useMemo(() => {
    const fetchOrSignOut = async (request: Request): Promise<Response> => {
      const response = await fetch(request);
      if (response.status !== 401) return response;
      if (key) dropKey();
      else {
        setProblem("Your sign-in has ended.");
        setTimesRefused((count) => count + 1);
      }
      return response;
    };
    return new Client({ url: location.origin, key, fetch: fetchOrSignOut });
  }, [key]);
  const signOut = (): void => {
    forgetDrafts();
    if (key) keep(undefined);
    else signOutOfEntra();
  };
  const session = useMemo(() => caller && { client, caller, signOut }, [client, caller]);

  const signIn = async (given: string): Promise<void> => {
    if (!/^[ -~]+$/.test(given) || (await identify(given)).kind !== "known")
      throw new Error("The service does not accept that key.");
    keep(given);
  };
  return { session, identity, error, problem, signIn };
}

async function redeem(code: string): Promise<string> {
  const response = await fetch("sign-in", { method: "POST", headers: { "x-sign-in-code": code } });
  if (!response.ok) throw new Error("That link has been used, or has expired. Paste the key instead.");
  return (await response.json()).key;
}
