import type { Socket } from "node:net";

/** Every connection of one gateway. None may crash the process, keep it alive or outlast the gateway. */
export class Sockets {
  readonly #open = new Set<Socket>();
  #isClosed = false;

  add(socket: Socket): void {
    this.#open.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => this.#open.delete(socket));
    socket.unref();
    if (this.#isClosed) socket.destroy(new Error("The gateway has closed."));
  }

  close(): void {
    this.#isClosed = true;
    for (const socket of this.#open) socket.destroy();
  }
}

/** Whether a client opens with a TLS handshake. What it sent is left to be read. */
export function opensWithTls(socket: Socket): Promise<boolean> {
  return new Promise((resolve) => {
    const giveUp = (): void => void socket.destroy();
    socket.once("end", giveUp).once("data", (first: Buffer) => {
      socket.off("end", giveUp).pause().unshift(first);
      resolve(first[0] === 0x16);
    });
    socket.resume();
  });
}

/** Passes bytes both ways until either side has gone. */
export function splice(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    if (from.destroyed) to.destroy();
    from.once("close", () => to.destroySoon()).pipe(to);
  }
}
