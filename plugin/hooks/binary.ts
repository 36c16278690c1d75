// Finds the ctx binary and puts questions to it.
import type { EngineInterface } from "claude-code";
import { asObject, asText, type Reply, type Requests } from "./protocol";

const TIMEOUT_MS = 2000;

let binary: string | undefined;

export function hasBinary(): boolean {
  return binary !== undefined;
}

export async function locateBinary($: EngineInterface): Promise<void> {
  binary = await findBinary($).catch(() => undefined);
}

async function findBinary($: EngineInterface): Promise<string | undefined> {
  // The launcher reads this file too, but it needs `sh`, which Windows may lack.
  const record = `${$.plugin.root}/binary`;
  if (await $.fs.exists(record)) {
    const recorded = (await $.fs.read(record)).trim();
    if (recorded !== "" && (await $.fs.exists(recorded))) return recorded;
  }
  const { stdout } = await $.process.run(["sh", `${$.plugin.root}/scripts/ctx`, "--locate"], { timeoutMs: TIMEOUT_MS });
  return asText(stdout.trim());
}

/** Never rejects: every failure is the empty reply, which means "do nothing". */
export async function ask<Ask extends keyof Requests>(
  $: EngineInterface,
  question: Ask,
  fields: Requests[Ask],
): Promise<Reply> {
  if (binary === undefined) return {};
  const command = [binary, "module"];
  try {
    const [session_id, cwd] = await Promise.all([$.session.id(), $.session.cwd()]);
    const stdin = JSON.stringify({ ask: question, session_id, cwd, ...fields });
    const { exitCode, stdout } = await $.process.run(command, { stdin, timeoutMs: TIMEOUT_MS });
    return exitCode === 0 ? asObject(JSON.parse(stdout || "{}")) : {};
  } catch {
    // A binary that hangs would otherwise delay every request. The next prompt looks for it again.
    binary = undefined;
    return {};
  }
}
