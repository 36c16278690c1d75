// Gathers the host's own numbers for one agent.
import type { EngineInterface, TurnStepResult } from "claude-code";
import { hasBinary } from "./binary";
import type { Compaction, Effort, Figures, Reply } from "./protocol";
import { compactionSettings } from "./settings";

type Response = { tokens: number; output_tokens: number; effort?: Effort };

/** By subagent id; the main agent is `undefined`. */
const latestResponses = new Map<string | undefined, Response>();
let knownCompaction: { model: string; window: number; figures: Compaction } | undefined;
let knownSettings: Reply[] | undefined;
/** The host settles its threshold by the size of a model's first request, and reports a provisional one until then. */
let current: { model: string; opening?: number } | undefined;

export function recordResponse(agentId: string | undefined, result: TurnStepResult, effort?: Effort): void {
  const { usage, serverToolUses } = result;
  const tokens = usage && usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
  if (agentId === undefined && current !== undefined) current.opening ??= tokens ?? undefined;
  // When the API ran tools of its own, the usage covers several passes and is not the size of the context.
  if (usage === null || tokens === null || serverToolUses !== undefined) {
    forgetResponse(agentId);
    return;
  }
  latestResponses.set(agentId, { tokens, output_tokens: usage.output_tokens, effort });
}

export function forgetResponse(agentId: string | undefined): void {
  latestResponses.delete(agentId);
}

export function forgetThreshold(): void {
  knownCompaction = undefined;
  knownSettings = undefined;
}

export function forgetModel(): void {
  current = undefined;
}

/** Never rejects. */
export async function gatherFigures($: EngineInterface, agentId?: string): Promise<Figures | undefined> {
  if (!hasBinary()) return undefined;
  const main = await mainAgentFigures($).catch(() => undefined);
  knownSettings ??= await compactionSettings($).catch(() => undefined);
  if (agentId === undefined) return main && { ...main, settings: knownSettings };
  // Inside a subagent `$.session.usage()` still describes the main agent.
  return { ...latestResponses.get(agentId), settings: knownSettings, main: main && compactionOf(main) };
}

function compactionOf({ model, window, threshold, threshold_source, auto_compact }: Figures): Figures["main"] {
  if (model === undefined || window === undefined) return undefined;
  return { model, window, threshold, threshold_source, auto_compact, opening: current?.opening };
}

async function mainAgentFigures($: EngineInterface): Promise<Figures> {
  const [{ context, cost, rateLimits }, model] = await Promise.all([$.session.usage(), $.session.model()]);
  const { tokens, window } = context;
  const response = latestResponses.get(undefined);
  if (current?.model !== model) current = { model };
  return {
    tokens,
    window,
    model,
    cost_usd: cost?.usd,
    rate_limits: rateLimits.length > 0 ? rateLimits : undefined,
    // After a rewind the host's count belongs to an earlier response than the one recorded.
    ...(response?.tokens === tokens ? response : {}),
    ...(tokens !== undefined && current.opening !== undefined ? await compactionFigures($, model, window) : {}),
  };
}

/** Kept between calls, because the breakdown takes tens of milliseconds. */
async function compactionFigures($: EngineInterface, model: string, window: number): Promise<Compaction> {
  if (knownCompaction?.model === model && knownCompaction.window === window) return knownCompaction.figures;
  const { breakdown } = (await $.session.usage({ breakdown: "summary" })).context;
  if (breakdown === undefined) return {};
  const figures = {
    threshold: breakdown.autoCompactThreshold ?? null,
    threshold_source: breakdown.autocompactSource,
    auto_compact: breakdown.isAutoCompactEnabled,
  };
  knownCompaction = { model, window, figures };
  return figures;
}
