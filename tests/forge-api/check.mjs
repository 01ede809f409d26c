// Checks each recorded exchange, after making sure that each check can fail.
import { readFileSync } from "node:fs";
import * as gitlab from "./gitlab.mjs";
import * as graphql from "./graphql.mjs";
import * as rest from "./rest.mjs";

const apis = { "/api/graphql": graphql, "/api/v3/": rest, "/api/v4/": gitlab };
const lines = new Set(readFileSync(process.argv[2], "utf8").trim().split("\n"));
const exchanges = [...lines].map((line) => JSON.parse(line));
const problems = new Set();

for (const [prefix, api] of Object.entries(apis)) {
  const own = exchanges.filter((it) => it.path.startsWith(prefix));
  if (own.length === 0) problems.add(`nothing was recorded for ${prefix}`);
  for (const exchange of api.invented) {
    if (api.check(exchange).length === 0) problems.add(`accepted ${JSON.stringify(exchange)}`);
  }
  for (const exchange of own) {
    const where = `${exchange.method} ${exchange.path.replace(/\/\d+/g, "/N")} ${exchange.status}`;
    for (const problem of api.check(exchange)) problems.add(`${where}: ${problem}`);
  }
  console.log(`${prefix}: ${own.length} exchanges`);
}
problems.forEach((problem) => console.error(problem));
process.exit(problems.size === 0 ? 0 : 1);
