// GitLab publishes its OpenAPI description in no package. So this goes by the type declarations of
// the Gitbeaker client, and checks only that each field of a request or a reply has a name from them.
import { readFileSync } from "node:fs";

const file = new URL("node_modules/@gitbeaker/core/dist/index.d.ts", import.meta.url);
const declared = new Set([...readFileSync(file, "utf8").matchAll(/(\w+)\??:/g)].map((it) => it[1]));

// In GitLab's own API docs, and not in that client.
const documented = ["target_issue_iid"];

const camelCase = (name) => name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
const isKnown = (name) => declared.has(name) || declared.has(camelCase(name)) || documented.includes(name);

function names(value) {
  if (Array.isArray(value)) return value.flatMap(names);
  return value && typeof value === "object" ? Object.entries(value).flatMap(([name, it]) => [name, ...names(it)]) : [];
}

export function check({ query, request, status, reply }) {
  const used = [...Object.keys(query).map((name) => name.replace("[]", "")), ...names(request), ...names(status < 300 ? reply : null)];
  return used.filter((name) => !isKnown(name)).map((name) => `unknown field ${name}`);
}

export const invented = [{ query: {}, request: null, status: 200, reply: [{ is_in_queue: true }] }];
