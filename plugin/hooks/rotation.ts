// The `new_context` tool: the model hands over its notes, the host compacts, and the work goes on.
import type { EngineInterface, On } from "claude-code";
import { ask } from "./binary";
import { asObject, asText } from "./protocol";

const TOOL = "mcp__ctx__new_context";
const INPUT_SCHEMA = {
  type: "object",
  properties: { notes: { type: "string", description: "Everything you need to carry on. You get it back unchanged." } },
  required: ["notes"],
};
/** The host refuses to compact until the turn has wound down. */
const TURN_END_DELAY_MS = 50;

type Rotation = { instructions?: string; prompt?: string };

let offered: { description: string; dispose: () => Promise<void> } | undefined;
let pending: Rotation | undefined;

/** Registers the tool with this description, or withdraws it when there is none. */
export async function offerNewContext($: EngineInterface, description: string | undefined): Promise<void> {
  if (description === offered?.description) return;
  await offered?.dispose();
  offered = undefined;
  if (description === undefined) return;
  const tool = await $.tool.register({
    name: "new_context",
    description,
    inputSchema: INPUT_SCHEMA,
    isDeferred: false,
  });
  offered = { description, dispose: tool.dispose };
}

export function registerRotation(on: On): void {
  // The user agreed by switching the tool on, and may be away. What a rule or another hook says still stands.
  on("tool.check", { tool: TOOL }, async (_$, e, next) => {
    const check = await next(e);
    const askedBy = check.rule ?? check.hook ?? check.plugin ?? check.ceiling;
    return check.decision === "ask" && askedBy === undefined ? { decision: "allow" } : check;
  });

  on("tool.run", { tool: TOOL }, async ($, e) => {
    if (e.agentId !== undefined) return { deny: "Only the main agent can start a new context. Carry on in this one." };
    const reply = await ask($, "rotate", { notes: asText(asObject(e).notes) ?? "" });
    const result = asText(reply.result);
    if (reply.accepted !== true) return { result: result ?? "A new context is not available. Carry on in this one." };
    pending = { instructions: asText(reply.instructions), prompt: asText(reply.prompt) };
    return { result: result ?? "Work continues in a new context.", isEnd: true };
  });

  on("turn.complete", async ($, e, next) => {
    const result = await next(e);
    if (e.agentId !== undefined || pending === undefined) return result;
    const rotation = pending;
    pending = undefined;
    if (e.isAborted) await ask($, "rotate_failed", { reason: "interrupted" });
    else $.clock.after(TURN_END_DELAY_MS, () => rotate($, rotation).catch(() => undefined));
    return result;
  });

  // The host may have named a branch after the prompt that `rotate` submits.
  on("classic.SessionStart", { source: "fork" }, async ($, e, next) => {
    const result = await next(e);
    if (e.session_title === undefined) return result;
    const reply = await ask($, "branch", { title: e.session_title, transcript_path: e.transcript_path });
    const sessionTitle = result.sessionTitle ?? asText(reply.title);
    return sessionTitle === undefined ? result : { ...result, sessionTitle };
  });
}

async function rotate($: EngineInterface, { instructions, prompt }: Rotation): Promise<void> {
  const isCompacted = await $.session.compact({ instructions }).then(
    (result) => result.skip === undefined,
    () => false,
  );
  const text = isCompacted ? prompt : asText((await ask($, "rotate_failed", { reason: "not_compacted" })).prompt);
  if (text !== undefined) await $.prompt.submit({ text });
}
