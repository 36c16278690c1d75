import type { On, SessionUsage } from "claude-code";
import { type Engine, expect, test } from "claude-code/testing";

const RATE_LIMITS = [{ kind: "five_hour", percentUsed: 23.5, resetsAt: "2030-01-01T00:00:00.000Z" }];

/** Plays the host and a binary that offers nothing, and collects what the command hook is handed. */
async function startHost($: Engine, on: On, tokens: number | undefined, hasBinary = true) {
  const host = { breakdowns: 0, isBroken: false, handed: [] as unknown[] };
  on("fs.exists", () => ({ value: false }));
  on("session.id", () => ({ value: "session" }));
  on("session.cwd", () => ({ value: "/repo" }));
  on("session.model", () => ({ value: "model" }));
  on("process.run", (_$, e) => {
    const stdout = hasBinary && e.argv.includes("--locate") ? "/bin/ctx\n" : "";
    return { value: { exitCode: 0, stdout, stderr: "", isStdoutTruncated: false, isStderrTruncated: false } };
  });
  on("settings.read", (_$, e) => ({
    value: e.source === "user" ? { autoCompactWindow: 200_000, env: { KEY: "secret" } } : {},
  }));
  on("session.usage", (_$, e) => {
    if (host.isBroken) return { deny: "broken" };
    if (e.breakdown) host.breakdowns += 1;
    const breakdown = e.breakdown && {
      autoCompactThreshold: 167_000,
      autocompactSource: "settings",
      isAutoCompactEnabled: true,
    };
    const context = { tokens, window: 200_000, breakdown };
    return { value: { startedAt: 0, context, rateLimits: RATE_LIMITS, cost: { usd: 1.5 } } as SessionUsage };
  });
  // biome-ignore lint/correctness/useYield: a response with no chunks
  on("turn.step", async function* (_$, { turnId, index, model }) {
    const counts = { input_tokens: tokens ?? 0, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
    const usage = { ...counts, output_tokens: 700, model };
    return { turnId, index, answer: "", toolUses: [], stopReason: "end_turn", usage };
  });
  on("session.start", (_$, e) => ({ cwd: e.cwd }));
  on("classic.PostToolBatch", (_$, e) => {
    host.handed.push("ctx" in e ? JSON.parse(JSON.stringify(e.ctx)) : "nothing");
    return {};
  });
  await $.session.start({ cwd: "/repo", surface: null, isInteractive: false });
  return host;
}

async function respond($: Engine): Promise<void> {
  for await (const _ of $.turn.step({ turnId: "turn", index: 0, model: "model", effort: "high", messageCount: 1 }));
}

const settings = [{}, {}, {}, {}, { autoCompactWindow: 200_000 }];
const ALWAYS_KNOWN = { window: 200_000, model: "model", cost_usd: 1.5, rate_limits: RATE_LIMITS, settings };
const COMPACTION = { threshold: 167_000, threshold_source: "settings", auto_compact: true };

test("every batch gets the figures, from one breakdown", async ($, on) => {
  const host = await startHost($, on, 30_000);
  await respond($);
  await $.classic.PostToolBatch({ tool_calls: [] });
  await $.classic.PostToolBatch({ tool_calls: [] });
  const response = { tokens: 30_000, output_tokens: 700, effort: "high" };
  const figures = { ...ALWAYS_KNOWN, ...response, ...COMPACTION };
  expect(host.handed).toEqual([figures, figures]);
  expect(host.breakdowns).toBe(1);
});

test("the provisional threshold before the first response is left out", async ($, on) => {
  const host = await startHost($, on, undefined);
  await $.classic.PostToolBatch({ tool_calls: [] });
  expect(host.handed).toEqual([ALWAYS_KNOWN]);
});

test("a size from another model or an earlier run comes without a threshold", async ($, on) => {
  const host = await startHost($, on, 30_000);
  await $.classic.PostToolBatch({ tool_calls: [] });
  expect(host.handed).toEqual([{ ...ALWAYS_KNOWN, tokens: 30_000 }]);
});

test("a subagent gets the settings and its parent's threshold, but not its size", async ($, on) => {
  const host = await startHost($, on, 30_000);
  await respond($);
  await $.classic.PostToolBatch({ tool_calls: [], agent_id: "agent" });
  const main = { model: "model", window: 200_000, opening: 30_000, ...COMPACTION };
  expect(host.handed).toEqual([{ settings, main }]);
});

test("the command hook still runs when the host's call fails", async ($, on) => {
  const host = await startHost($, on, 30_000);
  host.isBroken = true;
  await $.classic.PostToolBatch({ tool_calls: [] });
  expect(host.handed).toEqual(["nothing"]);
});

test("with no binary nothing is added", async ($, on) => {
  const host = await startHost($, on, 30_000, false);
  await $.classic.PostToolBatch({ tool_calls: [] });
  expect(host.handed).toEqual(["nothing"]);
});
