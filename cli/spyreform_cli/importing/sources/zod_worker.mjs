// Describes a Zod schema. It runs under Node.js, beside the schema's own module.
// z.toJSONSchema() silently drops a regex's flags and every refinement, so this keeps the first and names the rest.

import { existsSync, writeFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { mock } from "node:test";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { toJSONSchema } from "zod/v4/core";

const NOT_JSON = ["bigint", "date", "file", "function", "map", "nan", "promise", "set", "symbol"];
const ABSENT = ["undefined", "void"];
// Zod checks only its own pattern for these, which is not quite the standard's.
const OWN_FORMATS = ["duration", "email", "hostname"];
const SCHEMES = { "^https?$": ["http", "https"], "^https$": ["https"] };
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

// Before the module can keep a reference to the real clock.
mock.timers.enable({ apis: ["Date"], now: Date.now() });
const exported = await import(pathToFileURL(file));
const schemas = Object.keys(exported).filter((key) => exported[key]?._zod);
if (!schemas.includes(name)) {
  throw new Error(`It exports no Zod 4 schema ${name}${schemas.length ? `, only ${schemas.join(", ")}` : ""}`);
}

const lost = new Map();
let tolerant = true;

/** The regex with its flags written in, as `import` reads them. */
function withFlags({ source, flags }, pointer) {
  const classes = source.replace(/\\[^q]/g, "_").match(/\[[^\]]*/g) ?? [];
  if (flags.includes("v") && classes.some((each) => /.\[|--|&&|\\q/.test(each))) {
    throw new Error(`${pointer}: JSON Schema cannot express the classes of /${source}/${flags}. Rewrite it`);
  }
  const inline = flags.replace(/[^ims]/g, "");
  const body = flags.includes("y") ? `\\A(?:${source})` : source;
  return inline ? `(?${inline})${body}` : body;
}

/** Zod writes down one result of a default that is a function. A new id or the time would differ on each run. */
function hasSteadyDefault(def) {
  const [now, value] = [Date.now(), def.defaultValue];
  mock.timers.setTime(0);
  const isSteady = isDeepStrictEqual(def.defaultValue, value);
  mock.timers.setTime(now);
  return isSteady;
}

const checksOf = ({ _zod: { def } }) => [def, ...(def.checks ?? []).map((check) => check._zod.def)];

function restate({ zodSchema, jsonSchema, path }) {
  const { def } = zodSchema._zod;
  const pointer = path.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("") || "/";
  const lose = (what) => lost.set(`${pointer} ${what}`, [pointer, what]);
  const checks = checksOf(zodSchema);

  if (NOT_JSON.includes(def.type)) {
    if (!def.coerce) throw new Error(`${pointer}: No JSON value is a z.${def.type}(). Use a type that JSON has`);
    Object.assign(jsonSchema, COERCED[def.type]);
    if (checks.length > 1) lose(`A check on a coerced ${def.type}`);
  }
  if (ABSENT.includes(def.type) || (def.type === "literal" && def.values.every((each) => each === undefined))) {
    jsonSchema.not = {};
  }
  for (const [index, check] of checks.entries()) {
    if (["custom", "property"].includes(check.check) || (check.fn && !check.pattern)) lose("The code of a refinement");
    if (check.check === "overwrite" && checks.slice(index).some((later) => later.check !== "overwrite")) {
      lose("What trim() or the like does before a check");
    }
    if (check.format === "url") {
      const schemes = SCHEMES[check.protocol?.source];
      if (check.protocol && !schemes) lose("The URL's protocol");
      if (check.hostname) lose("The URL's hostname");
      jsonSchema["x-zod-url"] = schemes ?? null;
    }
    if (!check.pattern) continue;
    const { source, flags } = check.pattern;
    if (!/[uv]/.test(flags) && /\\[pP]\{/.test(source)) lose("That \\p is only a letter without the u flag");
    for (const holder of [jsonSchema, ...(jsonSchema.allOf ?? [])]) {
      if (holder.pattern === source) holder.pattern = withFlags(check.pattern, pointer);
    }
  }
  for (const { pattern } of def.type === "record" ? checksOf(def.keyType) : []) {
    const values = jsonSchema.patternProperties?.[pattern?.source];
    if (!values) continue;
    delete jsonSchema.patternProperties[pattern.source];
    jsonSchema.patternProperties[withFlags(pattern, pointer)] = values;
  }
  if (def.keyType?._zod.def.type === "number" && def.keyType._zod.def.checks?.length) lose("A check on numeric keys");
  if ("defaultValue" in def && !hasSteadyDefault(def)) delete jsonSchema.default;
  if (OWN_FORMATS.includes(jsonSchema.format) && checks.some((check) => check.pattern)) delete jsonSchema.format;
  if (def.type === "pipe") lose("The code of a transform, or the far side of a pipe,");
  if (def.type === "object" && def.catchall && def.catchall._zod.def.type !== "unknown") tolerant = false;
}

const schema = toJSONSchema(exported[name], { io: "input", unrepresentable: "any", override: restate });
writeFileSync(result, JSON.stringify({ schema, lost: [...lost.values()], tolerant }));
// The module may have opened something that would keep the process alive.
process.exit();
