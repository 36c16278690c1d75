import type { ToolGroupCall } from "claude-code";
import { describe, expect, test } from "claude-code/testing";
import { describeCalls, markSectionTitles, printable } from "../hooks/format";

function call(tool: string, input: unknown, state: Partial<ToolGroupCall> = {}): ToolGroupCall {
  return { tool, input, isRunning: false, isErrored: false, isInterrupted: false, ...state };
}

const read = (file_path: string, state?: Partial<ToolGroupCall>) => call("Read", { file_path }, state);
const lines = (...calls: ToolGroupCall[]) => describeCalls(calls, "/repo")?.map((line) => line.text);
const long = (markdown: string) => markdown + "\ntext".repeat(12);

describe("describeCalls", () => {
  test("names files and commands, each once", () => {
    const calls = [read("/repo/a.rs"), call("Bash", { command: "ls" }), read("/repo/b.rs"), read("/repo/a.rs")];
    expect(lines(...calls)).toEqual(["Read a.rs, b.rs", "Ran ls"]);
  });

  test("keeps the whole path of a file outside the project", () => {
    expect(lines(read("/repo-old/a.rs"))).toEqual(["Read /repo-old/a.rs"]);
  });

  test("gives each failure a line of its own", () => {
    expect(describeCalls([read("/repo/gone", { isErrored: true }), read("/repo/a")], "/repo")).toEqual([
      { text: "Read a", isFailure: false },
      { text: "Failed: Read gone", isFailure: true },
    ]);
  });

  test("counts what does not fit on a line", () => {
    expect(lines(...[..."abcdefgh"].map((name) => read(name)))).toEqual(["Read a, b, c, d, e, f and 2 more"]);
  });

  test("keeps the end of a long path and the start of a long command, in whole characters", () => {
    expect(lines(read(`/${"x".repeat(80)}/a.rs`), call("Bash", { command: "😀".repeat(80) }))).toEqual([
      `Read …${"x".repeat(54)}/a.rs`,
      `Ran ${"😀".repeat(59)}…`,
    ]);
  });

  test("leaves any doubt to the host", () => {
    expect(lines()).toBeUndefined();
    for (const doubtful of [
      call("mcp__db__query", {}),
      call("Read", null),
      call("Read", { file_path: 7 }),
      read("b", { isRunning: true }),
      read("b", { isInterrupted: true }),
    ]) {
      expect(lines(read("a"), doubtful)).toBeUndefined();
    }
  });

  test("lets no control character through", () => {
    expect(lines(read("a\u001b[2Jb"), call("Bash", { command: "cd x\n\u0007ls" }))).toEqual(["Read ab", "Ran cd x ls"]);
  });
});

describe("printable", () => {
  test("removes C0, C1 and direction controls", () => {
    expect(printable("a\u001b]0;b\u0007c\u009bd\u202ee\r\n")).toBe("a ]0;b c d e");
  });

  test("keeps brackets that are not an escape sequence", () => {
    expect(printable("grep\n[a-z] 日本語")).toBe("grep [a-z] 日本語");
  });
});

describe("markSectionTitles", () => {
  test("marks the titles of a long answer", () => {
    expect(markSectionTitles(long("## Plan\n#hashtag"))).toBe(long("## ▍ Plan\n#hashtag"));
  });

  test("leaves code alone, nested fences included", () => {
    const code = "````md\n```\n# inner\n```\n````\n~~~\n# comment\n~~~\n";
    expect(markSectionTitles(long(`${code}# After`))).toBe(long(`${code}# ▍ After`));
  });

  test("leaves short answers, and those with control characters, to the host", () => {
    for (const text of ["## Plan\ntext", long("## Plan\u001b[2J")]) expect(markSectionTitles(text)).toBe(text);
  });
});
