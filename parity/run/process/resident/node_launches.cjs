// Runs a Node agent's program again and again in one process, over dependencies that stay loaded.
//
// It is loaded with --require, and Node itself starts the first launch. `resident_process.py` describes the
// orders and reports. Wherever a launch cannot be ended in place, the process really ends, and `parity`
// starts another.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { inspect } = require("node:util");

const hooks = require("./node_import_hooks.cjs");
const { caller, followTimers } = require("./node_timers.cjs");

const SIGINT = 2;
// How long what a launch left may keep the event loop busy.
const RUNDOWN_MS = 500;
const RUNS_BETWEEN_COLLECTIONS = 20;
const { setTimeout: realTimeout, setImmediate: realImmediate } = globalThis;
const { emit, reallyExit } = process;
// Thrown by `process.exit`, which must not return.
const EXITED = new Error("The launch has ended.");

const channel = Number(process.env.PARITY_RESIDENT);
const tracer = process[Symbol.for("parity.tracer")];
const launch = new Int32Array(new SharedArrayBuffer(4));
const sockets = new Set();
// The listeners on `process` that end with the launch. A dependency would not add its own again.
const launchListeners = [];
// "running", then "idle" once the agent's `beforeExit` listeners were called, then "ended".
let phase = "running";
let exitCode = 0;
let runs = 0;
let rundown;
let stdin;
let timers;
let environment;

function readOrder() {
  const chunk = Buffer.allocUnsafe(65536);
  let line = "";
  while (!line.endsWith("\n")) {
    const size = fs.readSync(channel, chunk);
    if (!size) reallyExit(0);
    line += chunk.toString("latin1", 0, size);
  }
  return JSON.parse(line);
}

function report(line) {
  fs.writeSync(channel, `${line}\n`);
}

function endRun() {
  tracer?.save();
  report("saved");
  if (++runs % RUNS_BETWEEN_COLLECTIONS === 0) collectGarbage();
}

// V8 would let the heap grow to several times what is in use.
function collectGarbage() {
  require("node:v8").setFlagsFromString("--expose-gc");
  require("node:vm").runInNewContext("gc")();
}

// Answers the orders beside a server, which goes on from one run to the next.
function followRuns() {
  const orders = new net.Socket({ fd: channel }).unref();
  require("node:readline")
    .createInterface({ input: orders })
    .on("line", (line) => (JSON.parse(line) ? report("started") : endRun()));
}

function prepare(order) {
  for (const name of Object.keys(process.env)) {
    if (!(name in environment)) delete process.env[name];
  }
  for (const [name, value] of Object.entries({ ...environment, ...order.environment })) {
    if (process.env[name] !== value) process.env[name] = value;
  }
  process.chdir(order.folder);
  // A new descriptor takes the lowest free number.
  fs.closeSync(0);
  fs.openSync(order.stdin ?? "/dev/null");
  Object.defineProperty(process, "stdin", { configurable: true, get: () => (stdin ??= openStdin(order)) });
  // This starts the signal's handling with no listener, since libraries count those.
  emit.call(process, "newListener", "SIGINT");
  report("started");
}

function openStdin(order) {
  if (!order.stdin) return fs.createReadStream(null, { fd: 0, autoClose: false });
  return Object.assign(new net.Socket({ fd: 0, readable: true, writable: false }), { fd: 0 });
}

function launchAgain() {
  let order;
  while (!(order = readOrder())) endRun();
  const [program, ...rest] = order.argv.slice(process.execArgv.length);
  process.argv.splice(1, Infinity, path.resolve(order.folder, program), ...rest);
  Atomics.add(launch, 0, 1);
  for (const file of Object.keys(require.cache)) {
    const isProgram = require.cache[file] === process.mainModule || hooks.programs.get(pathToFileURL(file).href);
    if (isProgram || !file.includes("/node_modules/")) delete require.cache[file];
  }
  for (const stream of [process.stdout, process.stderr]) delete stream.write;
  process.exitCode = undefined;
  phase = "running";
  timers.isStopped = false;
  prepare(order);
  realImmediate(() => Module.runMain());
}

// Ends the launch. A signal gives a negative code, and calls no `exit` listener.
function end(code) {
  if (phase === "ended") return;
  phase = "ended";
  exitCode = code;
  if (code >= 0) callExitListeners();
  if (hasStartedProcesses()) exitReally();
  for (const stream of [process.stdout, process.stderr]) stream.write = () => true;
  timers.stop();
  for (const [event, listener] of launchListeners.splice(0)) process.off(event, listener);
  stdin?.removeAllListeners().destroy();
  stdin = undefined;
  sockets.forEach(abandon);
  sockets.clear();
  rundown = realTimeout(exitReally, RUNDOWN_MS).unref();
  realImmediate(() => {});
}

function callExitListeners() {
  if (exitCode) process.exitCode = exitCode;
  try {
    emit.call(process, "exit", exitCode);
  } catch {}
  exitCode = Number(process.exitCode ?? exitCode) & 255;
}

// After a signal, a socket that is in use goes silently, so that whatever waits for it never goes on.
function abandon(socket) {
  if (exitCode < 0 && socket._handle?.hasRef?.()) socket.removeAllListeners().on("error", () => {});
  socket.destroy();
}

function exitReally() {
  tracer?.save();
  if (exitCode < 0) {
    // To remove the last listener restores the signal's default.
    process.on("SIGINT", () => {}).removeAllListeners("SIGINT");
    process.kill(process.pid, "SIGINT");
  }
  reallyExit(exitCode);
}

// The supervisor adopts the orphans.
function hasStartedProcesses() {
  const children = (id) => fs.readFileSync(`/proc/${id}/task/${id}/children`, "utf8").split(" ").filter(Boolean);
  return children(process.ppid).length > 1 || children(process.pid).length > 0;
}

function onEmptyLoop(code) {
  if (phase === "running") {
    phase = "idle";
    realImmediate(() => {});
    emit.call(process, "beforeExit", code);
  } else if (phase === "idle") {
    end(Number(process.exitCode ?? 0));
  } else {
    clearTimeout(rundown);
    report(exitCode);
    launchAgain();
  }
}

function emitOrEnd(event, ...values) {
  if (event === "beforeExit") return onEmptyLoop(values[0]);
  const isFatal = event === "uncaughtException" || event === "SIGINT";
  if (phase === "ended" && (isFatal || event === "unhandledRejection")) return true;
  let isHandled = true;
  try {
    isHandled = emit.call(process, event, ...values);
  } catch (error) {
    if (error !== EXITED) throw error;
  }
  if (isHandled || !isFatal) return isHandled;
  if (event === "uncaughtException") printAsNodeDoes(values[0]);
  end(event === "SIGINT" ? -SIGINT : 1);
  return true;
}

function printAsNodeDoes(error) {
  process.stderr.write(`${inspect(error, { customInspect: false, depth: 5 })}\n`);
}

function followSockets() {
  const { connect } = net.Socket.prototype;
  net.Socket.prototype.connect = function (...options) {
    sockets.add(this);
    if (phase === "ended") process.nextTick(abandon, this);
    return connect.apply(this, options);
  };
}

function reloadOwnModules() {
  const data = { launch, entry: pathToFileURL(require.resolve(process.argv[1])).href };
  if (Module.registerHooks) {
    hooks.initialize(data);
    Module.registerHooks(hooks);
  } else {
    Module.register(pathToFileURL(require.resolve("./node_import_hooks.cjs")), { data });
  }
}

function start() {
  delete process.env.PARITY_RESIDENT;
  process.execArgv.splice(0, process.execArgv.indexOf(__filename) + 1);
  const order = readOrder();
  timers = followTimers(order.waits);
  if (order.is_server) {
    report("started");
    return followRuns();
  }
  environment = { ...process.env };
  // To save takes as long as a launch, so it is done once a run.
  if (tracer) tracer.savesAtExit = false;
  reloadOwnModules();
  followSockets();
  process.emit = emitOrEnd;
  process.exit = (code) => {
    // Left unset, it would become 13 under a top-level `await`.
    process.exitCode = Number(code ?? process.exitCode ?? 0);
    end(process.exitCode);
    throw EXITED;
  };
  process.on("newListener", (event, listener) => {
    if (listener && caller() !== "dependency") launchListeners.push([event, listener]);
  });
  prepare(order);
}

if (channel && require("node:worker_threads").isMainThread) start();
