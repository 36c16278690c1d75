// The module carries numbers in and actions out. Every decision is made by the ctx binary.
import type { Register } from "claude-code";
import { registerCommandHooks } from "./command-hooks";
import { registerCommands } from "./commands";
import { registerCompaction } from "./compaction";
import { registerConversation } from "./conversation";
import { registerEffort } from "./effort";
import { registerRotation } from "./rotation";
import { registerTranscript } from "./transcript";

export const register: Register = (on) => {
  registerConversation(on);
  registerCommandHooks(on);
  registerCommands(on);
  registerCompaction(on);
  registerEffort(on);
  registerRotation(on);
  registerTranscript(on);
};
