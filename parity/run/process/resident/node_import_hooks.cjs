// Module hooks under which each launch of a resident Node agent loads the agent's own ES modules anew.
//
// Node keeps a module by its URL for ever. So each launch has other URLs, which the modules do not see.
"use strict";

const MARK = /[?&]parity-launch=\d+/;
let launch;
let entry;

// Node before 22.15 runs hooks on another thread, where each step gives a promise.
const after = (value, next) => (value.then ? value.then(next) : next(value));

exports.initialize = (shared) => ({ launch, entry } = shared);

exports.resolve = (specifier, context, nextResolve) =>
  after(nextResolve(specifier, context), (found) => {
    const { url } = found;
    const isOwn = url === entry || (url.startsWith("file:") && !url.includes("/node_modules/"));
    if (!isOwn || ![...context.conditions].includes("import")) return found;
    return { ...found, url: `${url}${url.includes("?") ? "&" : "?"}parity-launch=${Atomics.load(launch, 0)}` };
  });

exports.load = (url, context, nextLoad) =>
  after(nextLoad(url, context), (loaded) =>
    MARK.test(url) ? { ...loaded, responseURL: url.replace(MARK, "") } : loaded,
  );
