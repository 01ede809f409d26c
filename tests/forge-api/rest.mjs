// GitHub's REST API. A request must be as described. A reply may leave fields out, but may not
// have a status, a field or a value that the description lacks.
import { readFileSync } from "node:fs";
import Ajv from "ajv";

const file = new URL("node_modules/@octokit/openapi/generated/api.github.com.deref.json", import.meta.url);
const { paths } = JSON.parse(readFileSync(file));
const ajv = new Ajv({ strict: false, validateFormats: false });

// A path with fewer parameters comes first, so that `issues/comments/1` is not an issue's.
const routes = Object.keys(paths)
  .sort((a, b) => a.split("{").length - b.split("{").length)
  .map((path) => [new RegExp(`^/api/v3${path.replace(/\{[^}]+\}/g, "[^/]+")}$`), paths[path]]);

function closed(schema, isReply) {
  const { allOf, oneOf, anyOf, nullable, required, properties, items, discriminator, ...rest } = schema;
  if (allOf) {
    return closed({ type: "object", nullable, properties: Object.assign({}, ...allOf.map((it) => it.properties)) }, isReply);
  }
  const own = (it) => closed(it, isReply);
  if (oneOf ?? anyOf) rest.anyOf = (oneOf ?? anyOf).map(own);
  if (items) rest.items = own(items);
  if (required && !isReply) rest.required = required;
  if (properties) {
    rest.properties = Object.fromEntries(Object.entries(properties).map(([name, it]) => [name, own(it)]));
    rest.additionalProperties ??= false;
  }
  return nullable ? { anyOf: [{ type: "null" }, rest] } : rest;
}

const validators = new Map();

function mismatches(message, value, isReply) {
  const schema = message?.content?.["application/json"]?.schema;
  if (!schema) return [];
  if (!validators.has(schema)) validators.set(schema, ajv.compile(closed(schema, isReply)));
  const validator = validators.get(schema);
  const words = (it) => `${it.instancePath.replace(/\d+/g, "N")} ${it.message} ${JSON.stringify(it.params)}`;
  return validator(value) ? [] : [(isReply ? "reply" : "request") + validator.errors.map(words).join(";")];
}

export function check({ method, path, query, request, status, reply }) {
  const operation = routes.find(([pattern, it]) => pattern.test(path) && it[method.toLowerCase()])?.[1][method.toLowerCase()];
  if (!operation) return ["there is no such route"];
  const known = operation.parameters.filter((it) => it.in === "query").map((it) => it.name);
  const problems = Object.keys(query).filter((name) => !known.includes(name)).map((name) => `unknown parameter ${name}`);
  if (request !== null || operation.requestBody?.required) problems.push(...mismatches(operation.requestBody, request, false));
  // Any route answers 404 to a token that cannot see it, and on a server that lacks it.
  if (!operation.responses[status] && status !== 404) problems.push("the status is not described");
  return [...problems, ...mismatches(operation.responses[status], reply, true)];
}

const merge = { method: "PUT", path: "/api/v3/repos/o/r/pulls/1/merge", query: {}, request: {}, status: 200, reply: {} };

export const invented = [
  { ...merge, reply: { sha: null, merged: false, message: "Queued" } },
  { ...merge, reply: { queued: true } },
  { ...merge, status: 202 },
  { ...merge, request: { merge_method: "fast-forward" } },
  { ...merge, method: "POST" },
];
