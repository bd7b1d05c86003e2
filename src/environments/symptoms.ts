// What commands print when the machine, and not the code, is at fault. No runner says so in any other way.

export const MISSING_PROGRAM =
  /(?:^|: )([\w.+-]+): (?:command )?not found$|make.*: ([\w.+-]+): No such file or directory$/m;
export const NO_SERVER = /ECONNREFUSED|connection refused|cannot connect to the docker daemon/i;
export const NO_NETWORK =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|could not resolve|name resolution|network is unreachable|UnknownHost/i;
const MISSING_PYTHON_PACKAGE = /ModuleNotFoundError|pytest.*: error: unrecognized arguments/;

export function blamesMachine(output: string): boolean {
  return [MISSING_PROGRAM, NO_SERVER, NO_NETWORK, MISSING_PYTHON_PACKAGE].some((symptom) =>
    symptom.test(output),
  );
}
