// ctx's plugin. `ctx install` writes this file, and `ctx uninstall` removes it.
// It passes sizes to `ctx hook` before each request, and adds the answer to what the model reads.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { resolve } from "node:path";

export const HOST: string = "@host@";
const BINARY = "@binary@";
/** Cline ends a plugin that takes three seconds. The other hosts would wait for ever. */
const TIMEOUT_MS = HOST === "cline" ? 2000 : 3000;
/** After a time-out the plugin is silent for this long, so that a hanging program is not waited for at every request. */
const REST_MS = 60_000;
/** The variables by which ctx finds its own files, git and the host's settings. The others include API keys. */
const PASSED_ON =
  /^(CTX_\w+|XDG_\w+|HOME|USERPROFILE|(LOCAL)?APPDATA|PROGRAMDATA|SYSTEMROOT|PATH(EXT)?|TMPDIR|TE?MP|TZ|(OPENCODE|KILO)_CONFIG(_DIR)?|PI_CODING_AGENT_DIR)$/i;

/** ctx's manual describes these on its page "Add ctx to your own agent". */
export type Figures = {
  event: "prompt" | "tools" | "compaction" | "answer" | "unheard";
  id?: string;
  response?: string;
  tokens?: number;
  output_tokens?: number;
  calls?: number;
  result_bytes?: number;
  prompt_bytes?: number;
  media?: string[];
  by_person?: boolean;
  overflow?: boolean;
};
export type Speaker = {
  conversation: string;
  agent?: string;
  agent_type?: string;
  cwd: string;
  attended?: boolean;
  read_only?: boolean;
  model?: string;
  window?: number;
  transcript?: string;
  /** Numbers and switches for the host's rule, picked one by one: a host's own objects may hold API keys. */
  settings?: Record<string, unknown>;
};
type Answer = { for_model?: string | null; for_person?: string | null };

let restUntil = 0;

export function inHome(path: string): string {
  return resolve(homedir(), path);
}

export function bytesOf(texts: string[]): number {
  return texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
}

/** A throw would fail the user's prompt, and a wait would hold it up. */
export async function guarded<T>(work: () => Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timeOut = new Promise<undefined>((done) => {
    timer = setTimeout(() => done(undefined), TIMEOUT_MS + 400);
  });
  const result = await Promise.race([Promise.resolve().then(work), timeOut]).catch(() => undefined);
  clearTimeout(timer);
  return result;
}

export async function tell(event: Speaker & Figures): Promise<Answer> {
  if (Date.now() < restUntil) return {};
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name)));
  const output = await new Promise<string>((done) => {
    const options = { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL" as const, windowsHide: true };
    const child = execFile(inHome(BINARY), ["hook", HOST], options, (error, stdout) => {
      if (error?.killed) restUntil = Date.now() + REST_MS;
      done(error ? "" : stdout);
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify({ version: 1, ...event }));
  });
  const answer: Record<string, unknown> = JSON.parse(output || "{}");
  // A host fails on a message whose text is no string.
  return Object.fromEntries(Object.entries(answer).filter(([, text]) => typeof text === "string"));
}
