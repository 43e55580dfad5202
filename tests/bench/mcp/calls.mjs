// Times calls, one after the other, through the TypeScript SDK. The places take turns, so that noise
// falls on all alike. Prints each place's median for each call, in microseconds.
import { createRequire } from "node:module";

const [tools, plan] = process.argv.slice(2);
const sdk = (path) => createRequire(`${tools}/`)(`@modelcontextprotocol/sdk/${path}.js`);
const { commands, call, rounds } = JSON.parse(plan);
const WARM_UP = 10;
const CALLS = 100;

const places = [];
for (const [command, ...args] of commands) {
  const client = new (sdk("client/index").Client)({ name: "bench", version: "1" });
  const options = { command, args, env: process.env, stderr: "ignore" };
  await client.connect(new (sdk("client/stdio").StdioClientTransport)(options));
  places.push({ client, times: [] });
}
for (let round = -WARM_UP; round < rounds; round++) {
  for (const { client, times } of places) {
    for (let i = 0; i < CALLS; i++) {
      const start = performance.now();
      const result = await client.callTool(call);
      if (result.isError) throw new Error(JSON.stringify(result));
      if (round >= 0) times.push(1000 * (performance.now() - start));
    }
  }
}
const median = ({ times }) => times.sort((a, b) => a - b)[times.length >> 1];
console.log(JSON.stringify(places.map(median)));
await Promise.all(places.map(({ client }) => client.close()));
