// Module hooks under which each launch of a resident Node agent loads the agent's own ES modules anew.
//
// Node keeps a module by its URL for ever. So each launch has other URLs, which the modules do not see.
"use strict";

const fs = require("node:fs");

const MARK = /[?&]parity-launch=\d+/;
let launch;
let entry;
// By a module's URL, whether it exports nothing.
const programs = (exports.programs = new Map());

// Node before 22.15 runs hooks on another thread, where each step gives a promise.
const after = (value, next) => (value.then ? value.then(next) : next(value));

exports.initialize = (shared) => ({ launch, entry } = shared);

exports.resolve = (specifier, context, nextResolve) =>
  after(nextResolve(specifier, context), (found) => {
    const { url } = found;
    const isLaunched = /^(\.|\/|file:)/.test(specifier) && isOwnParent(context.parentURL) && isProgram(url);
    const isOwn = url === entry || isLaunched || (url.startsWith("file:") && !url.includes("/node_modules/"));
    if (!isOwn || ![...context.conditions].includes("import")) return found;
    return { ...found, url: `${url}${url.includes("?") ? "&" : "?"}parity-launch=${Atomics.load(launch, 0)}` };
  });

const isOwnParent = (url = "") => url.replace(MARK, "") === entry || programs.get(url.replace(MARK, ""));

// The script of an installed command often only imports the real program, which runs as it loads.
function isProgram(url) {
  if (!url.startsWith("file:") || !fs.existsSync(new URL(url))) return false;
  if (!programs.has(url)) programs.set(url, !/\bexports?\b/.test(fs.readFileSync(new URL(url), "utf8")));
  return programs.get(url);
}

exports.load = (url, context, nextLoad) =>
  after(nextLoad(url, context), (loaded) => {
    if (MARK.test(url)) return unmarked(loaded, url.replace(MARK, ""));
    // `require` runs an ES module only once, whatever its URL.
    const isRequired = programs.get(url) && loaded.format === "module";
    return isRequired ? { format: "commonjs", source: `import(${JSON.stringify(url)});` } : loaded;
  });

// Node 26 ignores `responseURL`, and many a program runs only if its own URL is that of `process.argv[1]`.
function unmarked(loaded, url) {
  let { source } = loaded;
  const text = loaded.format?.startsWith("module") ? Buffer.from(source).toString() : "";
  if (text.includes("import.meta.url")) {
    const constant = `data:text/javascript,${encodeURIComponent(`export default ${JSON.stringify(url)}`)}`;
    // The name is as long as what it replaces, so that the positions of coverage hold.
    source = `${text.replaceAll("import.meta.url", "__parityMetaUrl")}\nimport __parityMetaUrl from "${constant}";`;
  }
  return { ...loaded, source, responseURL: url };
}
