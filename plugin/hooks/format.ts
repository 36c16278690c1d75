// The wording of the clearer transcript. Pure: text in, text out.
import type { ToolGroupCall } from "claude-code";
import { asObject, asText } from "./protocol";

export type CallLine = { text: string; isFailure: boolean };

/** For each tool, what to call its work and which input names the subject. */
const ACTIONS = new Map([
  ["Read", { verb: "Read", field: "file_path" }],
  ["Edit", { verb: "Edited", field: "file_path" }],
  ["Write", { verb: "Wrote", field: "file_path" }],
  ["Grep", { verb: "Searched for", field: "pattern" }],
  ["Glob", { verb: "Listed", field: "pattern" }],
  ["Bash", { verb: "Ran", field: "command" }],
  ["PowerShell", { verb: "Ran", field: "command" }],
]);
const MAX_SUBJECT_LENGTH = 60;
const MAX_SUBJECTS_PER_LINE = 6;
const LONG_ANSWER_LINES = 12;
const TITLE_MARK = "▍";

const ESCAPE_SEQUENCE = /\p{Cc}\[[0-9;?]*[A-Za-z]/gu;
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\s]+/gu;
const CONTROL_CHARACTER = /[^\P{Cc}\n\t]/u;
const FENCE = /^\s*(`{3,}|~{3,})(.*)$/;
const HEADING = /^(#{1,3}) +(\S.*)$/;

/** One line of text that cannot move the cursor, change colours or reorder its neighbours. */
export function printable(text: string): string {
  const colourless = text.replace(ESCAPE_SEQUENCE, (match) => (match.startsWith("\u001b") ? "" : match));
  return colourless.replace(UNPRINTABLE, " ").trim();
}

/** A line for each kind of work, then one for each failure. Undefined unless every call is finished and understood. */
export function describeCalls(calls: readonly ToolGroupCall[], projectRoot: string): CallLine[] | undefined {
  const subjectsByVerb = new Map<string, Set<string>>();
  const failures: CallLine[] = [];
  for (const call of calls) {
    const action = ACTIONS.get(call.tool);
    if (action === undefined || call.isRunning || call.isInterrupted) return undefined;
    const input = asText(asObject(call.input)[action.field]);
    if (input === undefined) return undefined;
    const subject = action.field === "file_path" ? shortPath(input, projectRoot) : shortText(input);
    if (call.isErrored) failures.push({ text: `Failed: ${call.tool} ${subject}`, isFailure: true });
    else subjectsByVerb.set(action.verb, (subjectsByVerb.get(action.verb) ?? new Set<string>()).add(subject));
  }
  const work = [...subjectsByVerb].map(([verb, subjects]) => ({
    text: `${verb} ${list([...subjects])}`,
    isFailure: false,
  }));
  return calls.length > 0 ? [...work, ...failures] : undefined;
}

function list(subjects: string[]): string {
  const shown = subjects.slice(0, MAX_SUBJECTS_PER_LINE).join(", ");
  const hidden = subjects.length - MAX_SUBJECTS_PER_LINE;
  return hidden > 0 ? `${shown} and ${hidden} more` : shown;
}

/** Cut at the start, because the end of a path says the most. */
function shortPath(path: string, projectRoot: string): string {
  const isInProject = path.startsWith(`${projectRoot}/`) || path.startsWith(`${projectRoot}\\`);
  const letters = [...printable(isInProject ? path.slice(projectRoot.length + 1) : path)];
  return letters.length > MAX_SUBJECT_LENGTH ? `…${letters.slice(1 - MAX_SUBJECT_LENGTH).join("")}` : letters.join("");
}

function shortText(text: string): string {
  const letters = [...printable(text)];
  return letters.length > MAX_SUBJECT_LENGTH
    ? `${letters.slice(0, MAX_SUBJECT_LENGTH - 1).join("")}…`
    : letters.join("");
}

/** Marks the section titles of a long answer. Anything else comes back as it is. */
export function markSectionTitles(markdown: string): string {
  const lines = markdown.split("\n");
  if (lines.length < LONG_ANSWER_LINES || CONTROL_CHARACTER.test(markdown)) return markdown;
  let openFence: string | undefined;
  const marked = lines.map((line) => {
    const [, fence, afterFence = ""] = FENCE.exec(line) ?? [];
    if (openFence !== undefined) {
      if (fence?.startsWith(openFence) && afterFence.trim() === "") openFence = undefined;
      return line;
    }
    openFence = fence;
    return line.replace(HEADING, `$1 ${TITLE_MARK} $2`);
  });
  return marked.join("\n");
}
