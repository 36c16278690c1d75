// Runs ahead of ctx's command hooks, and adds the figures to their stdin.
import type { EngineInterface, On } from "claude-code";
import { start } from "./conversation";
import { forgetModel, forgetResponse, forgetThreshold, gatherFigures } from "./figures";

export function registerCommandHooks(on: On): void {
  on("classic.SessionStart", async ($, e, next) => {
    forgetThreshold();
    forgetResponse(e.agent_id);
    // Clearing, resuming and forking change the session id.
    if (e.source !== "compact") {
      forgetModel();
      await start($);
    }
    return next(e);
  });

  on("classic.UserPromptSubmit", async ($, e, next) => {
    // Between turns the user can change the threshold, or ctx's settings, in ways that raise no event.
    forgetThreshold();
    await start($);
    return next(await withFigures($, e));
  });

  on("classic.PostToolBatch", async ($, e, next) => next(await withFigures($, e)));

  on("classic.Stop", async ($, e, next) => next(await withFigures($, e)));

  on("classic.ConfigChange", (_$, e, next) => {
    forgetThreshold();
    return next(e);
  });

  on("classic.SubagentStop", (_$, e, next) => {
    forgetResponse(e.agent_id);
    return next(e);
  });
}

async function withFigures<Event extends { agent_id?: string }>($: EngineInterface, event: Event): Promise<Event> {
  const ctx = await gatherFigures($, event.agent_id);
  return ctx === undefined ? event : { ...event, ctx };
}
