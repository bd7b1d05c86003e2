/** A value that is made when it is first asked for, so that a command loads only the code that it uses. */
export interface Lazy<T> {
  (): Promise<T>;
  /** The value, once it has been made. */
  loaded?: T;
}

export type AllLazy<T> = { [Name in keyof T]: Lazy<T[Name]> };

export function lazy<T>(make: () => Promise<T>): Lazy<T> {
  let making: Promise<T> | undefined;
  const get: Lazy<T> = () => {
    making ??= make().then((value) => {
      get.loaded = value;
      return value;
    });
    return making;
  };
  return get;
}

/** Resolves to the named values, or to all of them. */
export async function load<T, Name extends keyof T = keyof T>(
  values: AllLazy<T>,
  names: readonly Name[] | "all" = "all",
): Promise<Pick<T, Name>> {
  const wanted = names === "all" ? (Object.keys(values) as Name[]) : names;
  return Object.fromEntries(await Promise.all(wanted.map(async (name) => [name, await values[name]()])));
}
