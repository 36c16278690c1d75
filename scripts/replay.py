#!/usr/bin/env python3
"""Replays Claude Code transcripts through `ctx hook claude`, and compares each figure with the next request's size.

The hook runs where the host would run it, with an empty environment and a scratch home, and sees only what had been
written by then: at a prompt, the lines before it; after tools, the lines up to the end of the response. The figure is
that of `ctx status`. Points at which the model changed or the host compacted are left out.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

# The lowest usual limit, so that no error looks smaller than it is.
TOKENS_PER_POINT = 1670
INPUT_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# The user's side holds these too, and no hook runs for them.
NOT_PROMPTS = ("<local-command-", "<bash-", "[Request interrupted")


def blocks(line, kind):
    content = line.get("message", {}).get("content") or []
    content = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in content if block["type"] == kind]


def request_size(line):
    """Zero unless the line is a real response."""
    usage = line.get("message", {}).get("usage") or {}
    passes = [one for one in usage.get("iterations") or [] if one.get("type") == "message"]
    return sum((passes or [usage])[-1].get(field) or 0 for field in INPUT_FIELDS)


def prompt_of(line):
    if line["type"] != "user" or line.get("isMeta") or line.get("isCompactSummary") or blocks(line, "tool_result"):
        return None
    text = "\n".join(block["text"] for block in blocks(line, "text"))
    if name := re.search(r"<command-name>(.*?)</command-name>", text[:200]):
        # A skill's line begins with its message. One that begins with its name is a command of the host's own.
        return name[1] if text.startswith("<command-message>") else None
    return None if text.startswith(NOT_PROMPTS) else text


def read(path):
    """The main agent's lines, less those that a resume wrote again."""
    lines = {}
    for number, text in enumerate(path.read_bytes().splitlines()):
        try:
            line = json.loads(text)
        except ValueError:
            continue
        if not line.get("isSidechain"):
            lines.setdefault(line.get("uuid", number), line)
    return list(lines.values())


def events(lines):
    """Each hook: how many lines precede it, its payload, and the size of the request that follows, if comparable."""
    responses = {}
    for number, line in enumerate(lines):
        if request_size(line):
            responses.setdefault(line["message"]["id"], []).append(number)
    results = {block["tool_use_id"]: block.get("content") for line in lines for block in blocks(line, "tool_result")}
    responses = list(responses.values())
    for own, following in zip(responses, responses[1:], strict=False):
        end, start = own[-1] + 1, following[0]
        hooks = []
        calls = [
            {"tool_use_id": call["id"], "tool_name": call["name"], "tool_input": call["input"]}
            | {"tool_response": results.get(call["id"])}
            for number in own
            for call in blocks(lines[number], "tool_use")
        ]
        if calls:
            hooks.append((end, {"hook_event_name": "PostToolBatch", "tool_calls": calls}))
        for number in range(end, start):
            if (prompt := prompt_of(lines[number])) is not None:
                turn = lines[number].get("promptId", str(number))
                hooks.append((number, {"hook_event_name": "UserPromptSubmit", "prompt": prompt, "prompt_id": turn}))
        is_comparable = lines[own[0]]["message"]["model"] == lines[start]["message"]["model"] and not any(
            line.get("subtype") == "compact_boundary" for line in lines[end:start]
        )
        for hook in hooks:
            yield *hook, request_size(lines[start]) if is_comparable and hook is hooks[-1] else None


def replay(ctx, path):
    lines, written = read(path), 0
    with tempfile.TemporaryDirectory() as home:
        transcript = Path(home, "replay.jsonl")

        def run(*arguments, given=""):
            options = {"env": {"HOME": home}, "cwd": home, "text": True, "check": True}
            return subprocess.run([ctx, *arguments], input=given, stdout=subprocess.PIPE, **options).stdout

        def hook(payload):
            place = {"session_id": "replay", "transcript_path": str(transcript), "cwd": home}
            run("hook", "claude", given=json.dumps(place | payload, ensure_ascii=False, separators=(",", ":")))

        hook({"hook_event_name": "SessionStart", "source": "startup"})
        for position, payload, truth in events(lines):
            with transcript.open("a", encoding="utf-8", errors="replace") as file:
                for line in lines[written:position]:
                    print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=file)
            written = max(written, position)
            hook(payload)
            if truth:
                tokens = json.loads(run("status", "--json", "--session", "replay"))["tokens"]
                occasion = "after tools" if "tool_calls" in payload else "at a prompt"
                yield {"file": str(path), "line": position, "occasion": occasion, "tokens": tokens, "truth": truth}


def summarise(occasion, points):
    errors = sorted(abs(point["tokens"] - point["truth"]) for point in points if point["tokens"] is not None)
    if errors:
        median, p90, p99 = (errors[len(errors) * percent // 100] for percent in (50, 90, 99))
        print(
            f"{occasion}: {len(errors)} figures, {len(points) - len(errors)} withheld; error in tokens: "
            f"median {median}, p90 {p90} ({p90 / TOKENS_PER_POINT:.2f} points), p99 {p99}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ctx", type=Path, help="the binary to measure")
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--points", type=Path, help="also write every point to this file, as JSON")
    arguments = parser.parse_args()
    points = [point for path in arguments.transcripts for point in replay(arguments.ctx.resolve(), path)]
    for occasion in ("after tools", "at a prompt"):
        summarise(occasion, [point for point in points if point["occasion"] == occasion])
    if arguments.points:
        arguments.points.write_text(json.dumps(points))


if __name__ == "__main__":
    main()
