// The JSON that passes between this module and the ctx binary. docs/internals/plugin-protocol.md describes it.
import type { SessionRateLimit, TurnStepInput } from "claude-code";

export type Effort = NonNullable<TurnStepInput["effort"]>;

export type Compaction = { threshold?: number | null; threshold_source?: string; auto_compact?: boolean };

/** A figure that is not known is left out. */
export type Figures = Compaction & {
  tokens?: number;
  output_tokens?: number;
  window?: number;
  /** Of each source of settings, strongest first, the keys that bear on compaction. */
  settings?: Reply[];
  /** For a subagent: what the host says of the main agent, the only one that it describes. */
  main?: Compaction & { model: string; window: number; opening?: number };
  model?: string;
  cost_usd?: number;
  rate_limits?: SessionRateLimit[];
  effort?: Effort;
};

export type Requests = {
  start: { interactive: boolean };
  effort: { own: Effort; permission_mode?: string; model: string; new_turn: boolean; ctx?: Figures };
  rotate: { notes: string };
  rotate_failed: { reason: "interrupted" | "not_compacted" };
  compact: Record<string, never>;
  branch: { title: string; transcript_path: string };
};

/** Unchecked until it is used: the binary may be older or newer than this module. */
export type Reply = Readonly<Record<string, unknown>>;

export function asObject(value: unknown): Reply {
  return typeof value === "object" && value !== null ? (value as Reply) : {};
}

export function asText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}
