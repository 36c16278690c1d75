// ctx's plugin. `ctx install` writes this file, and `ctx uninstall` removes it.
// It passes sizes to `ctx hook` before each request, and adds the answer to what the model reads.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { resolve } from "node:path";

const HOST: string = "pi";
const BINARY = ".local/bin/ctx";
/** Cline ends a plugin that takes three seconds. The other hosts would wait for ever. */
const TIMEOUT_MS = HOST === "cline" ? 2000 : 3000;
/** After a time-out the plugin is silent for this long, so that a hanging program is not waited for at every request. */
const REST_MS = 60_000;
/** The variables by which ctx finds its own files, git and the host's settings. The others include API keys. */
const PASSED_ON =
  /^(CTX_\w+|XDG_\w+|HOME|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|PATH(EXT)?|TMPDIR|TE?MP|TZ|(OPENCODE|KILO)_CONFIG(_DIR)?|PI_CODING_AGENT_DIR)$/i;

/** ctx's manual describes these on its page "Add ctx to your own agent". */
type Figures = {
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
type Speaker = {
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

function inHome(path: string): string {
  return resolve(homedir(), path);
}

function bytesOf(texts: string[]): number {
  return texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
}

/** A throw would fail the user's prompt, and a wait would hold it up. */
async function guarded<T>(work: () => Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timeOut = new Promise<undefined>((done) => {
    timer = setTimeout(() => done(undefined), TIMEOUT_MS + 400);
  });
  const result = await Promise.race([Promise.resolve().then(work), timeOut]).catch(() => undefined);
  clearTimeout(timer);
  return result;
}

async function tell(event: Speaker & Figures): Promise<Answer> {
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

// For pi.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

type Notice = { customType: string; content: string; display: boolean };

/** The figure that pi compacts by, or else the compaction that has left it without one. */
function describeSize(context: ExtensionContext): Partial<Figures> {
  const latest = context.sessionManager.getBranch().findLast((entry) => {
    if (entry.type !== "message") return entry.type === "compaction";
    return entry.message.role === "assistant" && entry.message.usage.totalTokens > 0;
  });
  if (latest?.type === "compaction") return { event: "compaction", id: latest.id };
  return latest ? { response: latest.id, tokens: context.getContextUsage()?.tokens ?? undefined } : {};
}

export default function (pi: ExtensionAPI): void {
  /** Tools have run, and their results are on their way to the model. */
  let isMidTurn = false;

  async function ask(context: ExtensionContext, figures: Figures): Promise<Notice | undefined> {
    const { model, sessionManager, cwd, hasUI } = context;
    const { compaction } = pi.getSettings();
    const own = compaction?.modelOverrides?.[`${model?.provider}/${model?.id}`];
    const answer = await tell({
      conversation: sessionManager.getSessionId(),
      transcript: sessionManager.getSessionFile(),
      cwd,
      attended: hasUI,
      model: model?.id,
      window: context.getContextUsage()?.contextWindow,
      settings: {
        provider: model?.provider,
        reserve: own?.reserveTokens ?? compaction?.reserveTokens ?? null,
        is_compaction_off: compaction?.enabled === false,
      },
      ...figures,
      ...describeSize(context),
      // Only a request can carry word of a compaction.
      ...(figures.event === "answer" && figures),
    });
    if (answer.for_person) context.ui.notify(answer.for_person, "info");
    return answer.for_model ? { customType: "ctx", content: answer.for_model, display: false } : undefined;
  }

  pi.on("before_agent_start", (event, context) =>
    guarded(async () => {
      const prompt = event.messageType === "user" ? event : undefined;
      const message = await ask(context, {
        event: "prompt",
        prompt_bytes: bytesOf([prompt?.prompt ?? ""]),
        media: prompt?.images?.map((image) => image.mimeType),
        by_person: prompt !== undefined,
      });
      return message && { message };
    }),
  );

  pi.on("turn_end", (event, context) =>
    guarded(async () => {
      const calls = event.toolResults.length;
      isMidTurn = calls > 0;
      const notice = await ask(context, { event: isMidTurn ? "tools" : "answer", calls });
      return notice && { entries: [...event.entries, { type: "custom_message" as const, ...notice }] };
    }),
  );

  pi.on("agent_end", () => {
    isMidTurn = false;
  });

  // Between turns a message would make the model speak again, so there the next prompt takes it.
  pi.on("session_compact", (event, context) =>
    guarded(async () => {
      const notice = (isMidTurn || event.willRetry) && (await ask(context, { event: "compaction" }));
      if (notice) pi.sendMessage(notice, { deliverAs: "steer" });
    }),
  );
}
