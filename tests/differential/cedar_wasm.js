// Serves the cedar-wasm package under the given folder: one JSON call to a line, one answer each.
const path = require("path");
const readline = require("readline");

const cedar = require(path.resolve(process.argv[2], "node_modules/@cedar-policy/cedar-wasm/nodejs"));

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [name, argument] = JSON.parse(line);
  process.stdout.write(JSON.stringify(cedar[name](argument)) + "\n");
});
