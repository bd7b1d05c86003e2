import { UserError } from "../errors.js";
import { isRunId } from "./id.js";

/** A run or an evaluation needs code that this process lacks. `lack` says what, in words that follow its id. */
export class LeftForProgram extends UserError {
  constructor(id: string, lack: string) {
    const work = isRunId(id) ? "Run" : "The evaluation";
    super(`${work} ${id} ${lack}, so it has been left for the program that started it.`, 409);
  }
}
