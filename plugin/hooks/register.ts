// The module carries numbers in and actions out. Every decision is made by the ctx binary.
import type { Register } from "claude-code";
import { registerCommandHooks } from "./command-hooks";
import { registerConversation } from "./conversation";
import { registerEffort } from "./effort";
import { registerRotation } from "./rotation";
import { registerTranscript } from "./transcript";

export const register: Register = (on) => {
  registerConversation(on);
  registerCommandHooks(on);
  registerEffort(on);
  registerRotation(on);
  registerTranscript(on);
};
