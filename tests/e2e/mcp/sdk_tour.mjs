// Uses server-everything and server-filesystem through the TypeScript SDK, and prints what it saw.
// Arguments: the folder with node_modules, a folder of files, and a JSON list of places to connect.
import { createRequire } from "node:module";

const [tools, folder, places] = process.argv.slice(2);
const sdk = (path) => createRequire(`${tools}/`)(`@modelcontextprotocol/sdk/${path}.js`);
const types = sdk("types");

async function connect(place) {
  const client = new (sdk("client/index").Client)(
    { name: "tour", version: "1" },
    { capabilities: { sampling: {}, elicitation: { form: {} } } },
  );
  client.setRequestHandler(types.CreateMessageRequestSchema, ({ params }) => ({
    role: "assistant",
    model: "mirror",
    content: params.messages[0].content,
  }));
  client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: "decline" }));
  await client.connect(
    place.url
      ? new (sdk("client/streamableHttp").StreamableHTTPClientTransport)(new URL(place.url), {
          requestInit: { headers: { Authorization: `Bearer ${place.token}` } },
        })
      : new (sdk("client/stdio").StdioClientTransport)({ ...place, env: process.env }),
  );
  return client;
}

const clients = [];
for (const place of JSON.parse(places)) clients.push(await connect(place));
const [everything, files] = [clients[0], clients.at(-1)];
const call = (client, name, args, options) =>
  client.callTool({ name, arguments: args }, undefined, options);
const seen = { progress: [] };

seen.echo = await call(everything, "echo", { message: 'é\n"😀"' });
const lists = await Promise.all(clients.map((client) => client.listTools()));
seen.tools = lists.flatMap((list) => list.tools);
seen.sum = await call(everything, "get-sum", { a: 0.1, b: 0.2 });
seen.image = await call(everything, "get-tiny-image", {});
seen.structured = await call(everything, "get-structured-content", { location: "Chicago" });
seen.invalid = (await call(everything, "get-sum", { a: "one" })).isError;
seen.sampling = await call(everything, "trigger-sampling-request", { prompt: "hello" });
seen.elicitation = await call(everything, "trigger-elicitation-request", {});

const long = "trigger-long-running-operation";
// The SDK can drop the last step, which comes together with the result.
const onprogress = ({ progress }) => progress === 1 && seen.progress.push(progress);
seen.long = await call(everything, long, { duration: 0.6, steps: 3 }, { onprogress });
const stop = new AbortController();
seen.cancelled = await call(
  everything,
  long,
  { duration: 0.6, steps: 6 },
  { signal: stop.signal, onprogress: () => stop.abort("enough") },
).catch((error) => error.message);

seen.prompts = await everything.listPrompts();
seen.prompt = await everything.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
seen.completion = await everything.complete({
  ref: { type: "ref/prompt", name: "completable-prompt" },
  argument: { name: "department", value: "E" },
});
seen.resources = await everything.listResources();
seen.templates = await everything.listResourceTemplates();
const { uri } = seen.resources.resources[0];
seen.resource = await everything.readResource({ uri });
const dynamic = await everything.readResource({ uri: "demo://resource/dynamic/text/3" });
seen.dynamic = dynamic.contents[0].uri;
seen.subscribed = await everything.subscribeResource({ uri });
seen.level = await everything.setLoggingLevel("debug");
seen.ping = await everything.ping();

seen.write = await call(files, "write_file", { path: `${folder}/made`, content: "made" });
seen.read = await call(files, "read_text_file", { path: `${folder}/made` });
seen.listing = await call(files, "list_directory", { path: folder });
seen.outside = await call(files, "read_text_file", { path: "/etc/passwd" });

console.log(JSON.stringify(seen));
await Promise.all(clients.map((client) => client.close()));
