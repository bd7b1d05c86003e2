// Feeds histories to the built app, and prints what it makes of each.

import { json } from "node:stream/consumers";
import { register } from "../../dist/functions/register.js";
import { Functions } from "../../dist/src/host/functions.js";
import { nameOf, tasksOf } from "../../dist/src/host/protocol.js";

const functions = new Functions((registrar) => register({}, registrar), undefined, console.error);

async function replay({ name, trigger }) {
  try {
    const { isDone, actions } = await functions.invoke(name, trigger);
    return { isDone, steps: tasksOf(actions.flat()).map(nameOf) };
  } catch (error) {
    return { error: error.message };
  }
}

console.log(JSON.stringify(await Promise.all((await json(process.stdin)).map(replay))));
