// Picks the settings that bear on compaction. The rest, which holds secrets, stays in the host.
import type { EngineInterface, SettingsSource } from "claude-code";
import { asObject, type Reply } from "./protocol";

const STRONGEST_FIRST: readonly SettingsSource[] = ["policy", "flag", "local", "project", "user"];

/** One entry for each source, because a stronger source's general window beats a weaker one's for the model. */
export async function compactionSettings($: EngineInterface): Promise<Reply[]> {
  const sources = await Promise.all(STRONGEST_FIRST.map((source) => $.settings.read({ source })));
  return sources.map(asObject).map(({ autoCompactEnabled, autoCompactWindow, modelSettings, modelOverrides }) => ({
    autoCompactEnabled,
    autoCompactWindow,
    modelSettings,
    modelOverrides,
  }));
}
