#!/usr/bin/env node
// Runs the binary from the package that npm chose for this platform. Hooks never come through here.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { optionalDependencies } = require("./package.json");

const IS_WINDOWS = process.platform === "win32";
const SIGNALS = IS_WINDOWS ? ["SIGINT"] : ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];

/** @type {(message: string, hint: string) => never} */
function fail(message, hint) {
  console.error(`error: ${message}\nhint: ${hint}`);
  process.exit(1);
}

/** @returns {string} */
function findBinary() {
  // Windows on Arm runs the x64 build.
  const processor = IS_WINDOWS && process.arch === "arm64" ? "x64" : process.arch;
  const platform = `${IS_WINDOWS ? "windows" : process.platform}-${processor}`;
  const name = `ctx-aware-${platform}`;
  if (!(name in optionalDependencies)) {
    fail(`there is no build of ctx for ${platform}`, "in a copy of ctx's source, run: cargo run --release -- install");
  }
  try {
    return require.resolve(`${name}/bin/${IS_WINDOWS ? "ctx.exe" : "ctx"}`);
  } catch {
    return fail(
      `the package ${name}, which holds ctx's binary, is not installed`,
      "it is an optional dependency: install ctx-aware again, with --include=optional",
    );
  }
}

const binary = findBinary();
for (const signal of SIGNALS) {
  // On Windows the console tells the binary itself, and `kill` would end it with no chance to tidy up.
  process.on(signal, () => IS_WINDOWS || child.kill(signal));
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`could not run ${binary}: ${error.message}`, "install ctx-aware again"));
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : code;
  if (signal) {
    // A shell stops a script only if the signal itself ended the command.
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
