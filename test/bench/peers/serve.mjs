// Runs one contender on each job that is posted to it, and answers with the time and the bytes that it took,
// and with whatever the contender has put in `seen`.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { perform } = await import(`./${process.argv[2]}.mjs`);

const server = createServer(async (request, response) => {
  try {
    const job = await json(request);
    const seen = {};
    const startedAt = performance.now();
    const measureStored = await perform(job, seen);
    const ms = performance.now() - startedAt;
    response.end(JSON.stringify({ ...seen, ms, bytes: await measureStored?.() }));
  } catch (error) {
    response.writeHead(500).end(error.stack);
  }
});
server.listen(0, "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));
