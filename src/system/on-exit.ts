const tasks = new Set<() => void>();

function doAll(): void {
  for (const task of tasks) task();
}

/** Has `task` done as the process exits, until the function that it returns is called. All share one listener. */
export function onExit(task: () => void): () => void {
  if (tasks.size === 0) process.on("exit", doAll);
  tasks.add(task);
  return () => {
    if (tasks.delete(task) && tasks.size === 0) process.off("exit", doAll);
  };
}
