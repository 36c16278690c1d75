// Tells ctx that the module is alive in a conversation, and switches on what ctx offers in return.
import type { EngineInterface, On } from "claude-code";
import { ask, locateBinary } from "./binary";
import { asObject, asText } from "./protocol";
import { offerNewContext } from "./rotation";
import { showClearTranscript } from "./transcript";

let interactive: boolean | undefined;

export function registerConversation(on: On): void {
  on("session.start", async ($, e, next) => {
    interactive = e.isInteractive;
    await start($);
    return next(e);
  });
}

/** Never rejects. */
export async function start($: EngineInterface): Promise<void> {
  // At launch the SessionStart hooks can come before `session.start`, which then does this itself.
  if (interactive === undefined) return;
  await locateBinary($);
  const reply = await ask($, "start", { interactive });
  showClearTranscript($, reply.clear_transcript === true);
  await offerNewContext($, asText(asObject(reply.new_context).description)).catch(() => undefined);
}
