// Saves which code has run in an agent's own Node. A copy of this file is loaded through NODE_OPTIONS.
//
// V8 counts, and this saves the counts when the process ends. A process that is killed saves nothing, so the
// supervisor first asks: it renames PID.ready to PID.asked, and sends SIGURG, which is otherwise ignored.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const settings = fs.readFileSync(path.join(__dirname, "settings"), "utf8").split("\0");
const wrappers = settings[1].split(" ");
const watched = new Set(settings[2].split(" "));
const followsThrows = Boolean(settings[3]);
// Each takes a few milliseconds.
const MAX_THROWS = 500;
// By a script's id, the places at which an exception cut a statement short.
const throws = new Map();
// By a script's id. A resident agent saves often, and to switch the debugger on takes long.
const compiledSources = new Map();
let isDebugging = false;
// Each value ends with its separator.
const additions = { PYTHONPATH: `${__dirname}:`, NODE_OPTIONS: `--require "${__filename}" ` };
const marker = path.join(__dirname, String(process.pid));

// The agent's tools must not see the variables.
function removeAdditions() {
  for (const [name, value] of Object.entries(additions)) {
    const rest = ((process.env[name] ?? "") + value.slice(-1)).replace(value, "").slice(0, -1);
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
}

// Gives the variables to each Node or Python that is started directly, such as a worker or a server.
function followChildren() {
  const { prototype } = require("node:child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const isTraceable = /^(node|python[\d.]*)$/.test(path.basename(options.file));
    if (isTraceable && !options.args.some((word) => /^(-[IES]|--[\w-]*permission)$/.test(word))) {
      for (const [name, value] of Object.entries(additions)) {
        const index = options.envPairs.findIndex((pair) => pair.startsWith(`${name}=`));
        if (index < 0) options.envPairs.push(`${name}=${value.slice(0, -1)}`);
        else options.envPairs[index] = `${name}=${value}${options.envPairs[index].slice(name.length + 1)}`;
      }
    }
    return spawn.call(this, options);
  };
}

// In this thread, the inspector answers before `post` returns.
function ask(session, method, parameters) {
  let answer;
  session.post(method, parameters, (_error, result) => (answer = result));
  return answer;
}

// V8 counts blocks, so the rest of a block seems to have run when a call in it throws. This notes such calls.
// At an exception it steps on to the handler. The frames that are gone there, or have moved, were cut short.
function followThrows(session) {
  let thrownThrough = [];
  let count = 0;
  const noteUpTo = (frames) => {
    thrownThrough.forEach((place, depth) => {
      if (JSON.stringify(place) === JSON.stringify(frames[depth])) return;
      throws.set(place.scriptId, [...(throws.get(place.scriptId) ?? []), place]);
    });
    thrownThrough = [];
  };
  session.on("Debugger.paused", ({ params }) => {
    const frames = params.callFrames.map((frame) => frame.location).reverse();
    noteUpTo(frames);
    if (params.reason !== "exception" && params.reason !== "promiseRejection") return ask(session, "Debugger.resume");
    thrownThrough = frames;
    if (++count === MAX_THROWS) ask(session, "Debugger.setPauseOnExceptions", { state: "none" });
    ask(session, "Debugger.stepInto");
  });
  ask(session, "Debugger.enable");
  ask(session, "Debugger.setPauseOnExceptions", { state: "all" });
  isDebugging = true;
}

// Libraries throw and catch a lot while they load, so this waits for the first connection.
function followThrowsOnceConnected(session) {
  for (const name of ["net.client.socket", "net.server.socket"]) {
    require("node:diagnostics_channel").subscribe(name, () => isDebugging || quietly(() => followThrows(session)));
  }
}

function sourceOf(session, script) {
  ask(session, "Debugger.enable");
  return ask(session, "Debugger.getScriptSource", { scriptId: script.scriptId })?.scriptSource ?? "";
}

function throwOffsets(session, script) {
  if (!throws.has(script.scriptId)) return [];
  const ends = sourceOf(session, script).matchAll(/\r\n|[\n\r\u2028\u2029]/g);
  const starts = [0, ...Array.from(ends, (end) => end.index + end[0].length)];
  return throws.get(script.scriptId).map((place) => (starts[place.lineNumber] ?? 0) + place.columnNumber);
}

// Describes the source that V8 ran, if a loader such as tsx has made it from the file.
function compiledSource(session, file, script) {
  if (!/\.([cm]?ts|[jt]sx)$/.test(file) && !process.execArgv.some((word) => /tsx|babel|swc/.test(word))) {
    return undefined;
  }
  const source = sourceOf(session, script);
  const encoded = /^\/\/# sourceMappingURL=data:[^,]*base64,(.*)\s*$(?![^])/m.exec(source);
  if (!encoded) return undefined;
  const { mappings } = JSON.parse(Buffer.from(encoded[1], "base64").toString());
  return { mappings, line_lengths: source.split("\n").map((line) => line.length + 1) };
}

function save(session) {
  const scripts = [];
  const packages = new Set();
  for (const script of ask(session, "Profiler.takePreciseCoverage").result) {
    const file = script.url.startsWith("file:") ? fileURLToPath(script.url) : script.url;
    if (!file.startsWith("/") || file === __filename) continue;
    const inPackage = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file);
    if (inPackage) packages.add(inPackage[0]);
    if (inPackage && !watched.has(inPackage[1])) continue;
    const ranges = [];
    for (const { functionName, ranges: own, isBlockCoverage } of script.functions) {
      // What sets a class's fields spans the whole class, whose declaration runs without it.
      if (functionName.endsWith("_initializer>")) own[0].startOffset += 1;
      // Code from a compile cache has only the count of its calls, which says nothing of its lines.
      for (const range of own) ranges.push(range.startOffset, range.endOffset, isBlockCoverage ? range.count : 0);
    }
    if (!compiledSources.has(script.scriptId)) compiledSources.set(script.scriptId, compiledSource(session, file, script));
    const compiled = compiledSources.get(script.scriptId);
    scripts.push({ path: file, ranges, throws: throwOffsets(session, script), compiled });
  }
  throws.clear();
  if (!isDebugging) ask(session, "Debugger.disable");
  const name = `${process.pid}-${process.hrtime.bigint()}.node`;
  fs.writeFileSync(path.join(__dirname, name), JSON.stringify({ node: scripts, packages: [...packages] }));
}

function start() {
  removeAdditions();
  followChildren();
  const session = new (require("node:inspector").Session)();
  session.connect();
  ask(session, "Profiler.enable");
  ask(session, "Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  if (followsThrows) followThrowsOnceConnected(session);
  fs.writeFileSync(`${marker}.ready`, "");

  // The agent may have removed the folder, and must not fail for that.
  const saveQuietly = () => quietly(() => save(session));
  // For a resident agent, whose process outlasts its runs.
  const tracer = (process[Symbol.for("parity.tracer")] = { save: saveQuietly, savesAtExit: true });
  const saveAtExit = () => tracer.savesAtExit && saveQuietly();
  process.on("SIGURG", () => {
    saveQuietly();
    quietly(() => fs.renameSync(`${marker}.asked`, `${marker}.ready`));
  });
  process.on("exit", saveAtExit);
  // Saving stays the last thing to happen, so that the agent's own handlers count.
  process.on("newListener", (event, listener) => {
    if (event === "exit" && listener !== saveAtExit) {
      queueMicrotask(() => process.off("exit", saveAtExit).on("exit", saveAtExit));
    }
  });
  // Many programs end by sending themselves the signal that they have handled.
  const kill = process._kill;
  process._kill = (pid, signal) => {
    if (signal && (pid === 0 || Math.abs(pid) === process.pid)) saveQuietly();
    return kill(pid, signal);
  };
}

function quietly(work) {
  try {
    work();
  } catch {}
}

const program = path.basename(process.argv[1] ?? "").replace(/(-cli|-[\d.]+)?\.[cm]?js$/, "");
if (require("node:worker_threads").isMainThread && !wrappers.includes(program)) quietly(start);
