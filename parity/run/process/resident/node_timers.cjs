// The timers of a resident Node agent: skipping its back-off, and stopping them when its launch ends.
"use strict";

const diagnostics = require("node:diagnostics_channel");
const fs = require("node:fs");
const timers = require("node:timers");
const timerPromises = require("node:timers/promises");

// A shorter timer may be a poll, and a longer one is a time limit.
const SKIPPED_MS = { shortest: 50, longest: 299_000 };
// A timer that limits a request is followed by that request within this time.
const REQUEST_MS = 3;
const { setTimeout: realTimeout, setInterval: realInterval } = timers;

// Whose code calls: "own", "dependency" or "node". The tracer counts as a dependency.
function caller() {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_error, frames) => frames.map((frame) => frame.getFileName() ?? "node:");
  const files = new Error().stack;
  Error.prepareStackTrace = prepareStackTrace;
  const nearest = files.find((file) => !file.startsWith("node:") && !file.startsWith(__dirname));
  if (nearest === undefined) return "node";
  return /\/(node_modules|\.parity-coverage)\//.test(nearest) ? "dependency" : "own";
}

// `waitsFile` exists while the model's last reply was a fault. Each skipped wait is noted in it.
function followTimers(waitsFile) {
  // By timer, whether the agent's own code set it.
  const pending = new Map();
  let requests = 0;
  const control = {
    isStopped: false,
    // A dependency's timers in the background go on, since it would not set them again.
    stop() {
      control.isStopped = true;
      for (const [timer, isOwn] of pending) {
        if (isOwn || timer.hasRef()) clearTimeout(timer);
      }
      pending.clear();
    },
  };

  function follow(timer) {
    if (control.isStopped) clearTimeout(timer);
    else pending.set(timer, caller() === "own");
    // A server's launch never ends.
    if (pending.size % 1024 === 0) pending.forEach((_, each) => each._destroyed && pending.delete(each));
    return timer;
  }

  function skipIfBackOff(timer, delay, fire) {
    const requestsBefore = requests;
    realTimeout(() => {
      if (timer._destroyed || !timer.hasRef() || requests !== requestsBefore || !noteSkipped(delay)) return;
      clearTimeout(timer);
      fire();
    }, REQUEST_MS);
  }

  function noteSkipped(delay) {
    try {
      fs.writeFileSync(waitsFile, `${delay / 1000}\n`, { flag: fs.constants.O_WRONLY | fs.constants.O_APPEND });
      return true;
    } catch {
      return false;
    }
  }

  function setTimeout(callback, delay, ...values) {
    const timer = follow(realTimeout(callback, delay, ...values));
    if (delay >= SKIPPED_MS.shortest && delay <= SKIPPED_MS.longest && fs.existsSync(waitsFile)) {
      skipIfBackOff(timer, delay, () => callback.apply(timer, values));
    }
    return timer;
  }

  const realSleep = timerPromises.setTimeout;
  timerPromises.setTimeout = (delay, value, options) =>
    options ? realSleep(delay, value, options) : new Promise((resolve) => setTimeout(resolve, delay, value));
  setTimeout[require("node:util").promisify.custom] = timerPromises.setTimeout;
  globalThis.setTimeout = timers.setTimeout = setTimeout;
  globalThis.setInterval = timers.setInterval = (...values) => follow(realInterval(...values));
  require("node:module").syncBuiltinESMExports();
  for (const name of ["undici:request:create", "http.client.request.start", "net.client.socket"]) {
    diagnostics.subscribe(name, () => requests++);
  }
  return control;
}

module.exports = { caller, followTimers };
