// Describes a Zod schema. It runs under Node.js, beside the schema's own module.
// z.toJSONSchema() silently drops a regex's flags and every refinement, so this keeps the first and names the rest.

import { existsSync, writeFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { toJSONSchema } from "zod/v4/core";

const NOT_JSON = ["bigint", "date", "file", "function", "map", "nan", "set", "symbol", "undefined", "void"];
const COERCED = {
  // A Date has no leap second, which the format allows.
  date: { type: "string", format: "date-time", pattern: "^[^:]*:[0-9]{2}:[0-5]" },
  bigint: { type: "integer" },
};

const [folder, file, name, result] = process.argv.slice(1);
process.chdir(folder);

// TypeScript projects write ./address or ./address.js for address.ts, which Node.js would not find.
registerHooks({
  resolve(specifier, context, next) {
    const stem = specifier.replace(/\.js$/, "");
    const paths = specifier.startsWith(".") ? [`${stem}.ts`, `${stem}/index.ts`] : [];
    return next(paths.find((path) => existsSync(new URL(path, context.parentURL))) ?? specifier, context);
  },
});

const exported = await import(pathToFileURL(file));
const schemas = Object.keys(exported).filter((key) => exported[key]?._zod);
if (!schemas.includes(name)) {
  throw new Error(`It exports no Zod 4 schema ${name}${schemas.length ? `, only ${schemas.join(", ")}` : ""}`);
}

const lost = new Map();
let tolerant = true;

function restate({ zodSchema, jsonSchema, path }) {
  const { def } = zodSchema._zod;
  const pointer = path.map((step) => `/${step}`).join("") || "/";
  const lose = (what) => lost.set(`${pointer} ${what}`, [pointer, what]);
  const checks = [def, ...(def.checks ?? []).map((check) => check._zod.def)];

  if (NOT_JSON.includes(def.type)) {
    if (!def.coerce) throw new Error(`${pointer}: No JSON value is a z.${def.type}(). Use a type that JSON has`);
    Object.assign(jsonSchema, COERCED[def.type]);
    if (checks.length > 1) lose(`A check on a coerced ${def.type}`);
  }
  for (const [index, check] of checks.entries()) {
    if (check.check === "custom" || (check.fn && !check.pattern)) lose("The code of a refinement");
    if (check.check === "overwrite" && index < checks.length - 1) lose("What trim() or the like does before a check");
    if (check.format === "url" && (check.protocol || check.hostname)) lose("The URL's protocol or hostname");
    const flags = check.pattern?.flags?.replace(/[^ims]/g, "");
    for (const holder of flags ? [jsonSchema, ...(jsonSchema.allOf ?? [])] : []) {
      if (holder.pattern === check.pattern.source) holder.pattern = `(?${flags})${holder.pattern}`;
    }
  }
  // Zod checks only its own pattern, which is not quite the standard's.
  if (jsonSchema.format === "email") delete jsonSchema.format;
  if (def.type === "pipe") lose("The code of a transform, or the far side of a pipe,");
  if (def.type === "object" && def.catchall && def.catchall._zod.def.type !== "unknown") tolerant = false;
}

const schema = toJSONSchema(exported[name], { io: "input", unrepresentable: "any", override: restate });
writeFileSync(result, JSON.stringify({ schema, lost: [...lost.values()], tolerant }));
// The module may have opened something that would keep the process alive.
process.exit();
