// GitHub's GraphQL API. The query is run on the real schema, with the fake's reply as the data. So
// the result equals that reply only if it has just the fields asked for, with their types.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { buildClientSchema, executeSync, parse, validate } from "graphql";

const file = new URL("node_modules/@octokit/graphql-schema/schema.json", import.meta.url);
const schema = buildClientSchema(JSON.parse(readFileSync(file)));

const plain = (value) => JSON.parse(JSON.stringify(value, (key, it) => (key === "__typename" ? undefined : it)));

export function check({ request, reply }) {
  const document = parse(request.query);
  const invalid = validate(schema, document);
  if (invalid.length > 0) return invalid.map((error) => error.message);
  const result = executeSync({
    schema,
    document,
    rootValue: reply.data,
    variableValues: request.variables,
    fieldResolver: (source, _arguments, _context, info) => source[info.path.key],
    // Only an author's type is left unnamed.
    typeResolver: (value) => value.__typename ?? "User",
  });
  if (result.errors) return result.errors.map((error) => error.message);
  return isDeepStrictEqual(plain(result.data), plain(reply.data)) ? [] : ["the reply does not have the fields asked for"];
}

const viewer = (fields, data) => ({ request: { query: `{ viewer { ${fields} } }` }, reply: { data: { viewer: data } } });

export const invented = [viewer("nickname", {}), viewer("login", { login: null }), viewer("login", { login: "a", name: "b" })];
