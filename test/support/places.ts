import { usePool } from "../stand-in/session-pool.js";

/** For `describe.each`: both places where commands can run, with the settings that choose each. */
export async function places() {
  return [
    ["the local sandbox", {}],
    ["a dynamic session", (await usePool()).env],
  ];
}
