interface Dependent {
  id: string;
  depends_on: readonly string[];
}

/** The ids along one cycle, each depending on the next and the last on the first. Empty if there is none. */
export function findCycle(features: readonly Dependent[]): string[] {
  const dependencies = new Map(features.map(({ id, depends_on }) => [id, depends_on]));
  const states = new Map<string, "on the path" | "cleared">();
  // A chain can be thousands long, so the path is kept here and not on the call stack.
  const path: { id: string; next: number }[] = [];
  const enter = (id: string): void => {
    states.set(id, "on the path");
    path.push({ id, next: 0 });
  };

  for (const feature of features) {
    if (!states.has(feature.id)) enter(feature.id);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const id = dependencies.get(step.id)?.[step.next++];
      if (id === undefined) {
        states.set(step.id, "cleared");
        path.pop();
      } else if (!states.has(id)) {
        enter(id);
      } else if (states.get(id) === "on the path") {
        const ids = path.map((earlier) => earlier.id);
        return ids.slice(ids.indexOf(id));
      }
    }
  }
  return [];
}
