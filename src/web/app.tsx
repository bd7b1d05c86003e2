import { type JSX, render } from "preact";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";
import { SessionContext, useSignIn } from "./state/session.js";
import { applyStoredTheme } from "./theme.js";

function App(): JSX.Element | null {
  const { session, isRedeeming, problem, signIn } = useSignIn();
  if (isRedeeming) return null;
  if (!session) return <SignIn problem={problem} signIn={signIn} />;
  return (
    <SessionContext.Provider value={session}>
      <Shell />
    </SessionContext.Provider>
  );
}

applyStoredTheme();
render(<App />, document.body);
