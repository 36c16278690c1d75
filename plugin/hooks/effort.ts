// Sets the effort of the main agent's requests to what ctx asks for.
import type { EngineInterface, ModelEffort, On, TurnStepInput } from "claude-code";
import { ask, hasBinary } from "./binary";
import { gatherFigures, recordResponse } from "./figures";
import type { Effort } from "./protocol";

const LEVELS: readonly ModelEffort[] = ["low", "medium", "high", "xhigh", "max"];

let chosenLevel: ModelEffort | undefined;
let isHeldForTurn = false;
/** The effort that every request of this turn asked for; undefined once two of them differ. */
let steadyEffort: Effort | undefined;

export function registerEffort(on: On): void {
  on("turn.step", async function* ($, e, next) {
    if (e.agentId !== undefined) {
      const result = yield* next(e);
      recordResponse(e.agentId, result);
      return result;
    }
    const effort = (await chooseLevel($, e)) ?? e.effort;
    // Some models take a change in mid-turn and some wait for the next prompt, and the host does not say which.
    steadyEffort = e.index === 0 || effort === steadyEffort ? effort : undefined;
    const result = yield* next(effort === e.effort ? e : { ...e, effort });
    recordResponse(undefined, result, mayBeCapped(effort, e.effort) ? undefined : steadyEffort);
    return result;
  });
}

async function chooseLevel($: EngineInterface, step: TurnStepInput): Promise<ModelEffort | undefined> {
  const new_turn = step.index === 0;
  if (new_turn) isHeldForTurn = false;
  if (step.effort === undefined || !hasBinary()) return undefined;
  if (isHeldForTurn) return chosenLevel;

  const [permission_mode, ctx] = await Promise.all([permissionMode($), gatherFigures($)]);
  const reply = await ask($, "effort", { own: step.effort, permission_mode, model: step.model, new_turn, ctx });
  chosenLevel = LEVELS.find((level) => level === reply.effort);
  isHeldForTurn = reply.hold === true;
  return chosenLevel;
}

async function permissionMode($: EngineInterface): Promise<string | undefined> {
  try {
    return (await $.state.get({ plugin: "engine", key: "mode" })).value;
  } catch {
    return undefined;
  }
}

/** An organization or `maxEffortLevel` can silently lower a level above the user's own. */
function mayBeCapped(effort: Effort | undefined, own: Effort | undefined): boolean {
  return LEVELS.indexOf(effort as ModelEffort) > LEVELS.indexOf(own as ModelEffort);
}
