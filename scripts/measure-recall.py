#!/usr/bin/env python3
"""Measures how often `ctx recall` finds what a real summary dropped, beside a careful `rg` and plain BM25.

It reads Claude Code transcripts. A fact is a name or path that was in the conversation before a compaction, is not in
the summary, and is written by the model afterwards. Each search sees the transcript up to that summary, and has the
same room for its output. ctx runs with an empty environment and a scratch home.
docs/internals/recall.md has the results.

With --speed it instead times recall and the hook before a compaction, beside `ctx report`, on those transcripts
repeated and on made-up logs.
"""

import argparse
import hashlib
import itertools
import json
import math
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOM = 4000
CHUNK = 500
FACTS_PER_SUMMARY = 25
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_./-]*[A-Za-z0-9]")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

LARGE = 200_000_000
CAPTURED = Path(__file__).parent.parent / "tests/fixtures/claude/compaction.jsonl"
# A name for each made-up log, one of its lines, how many lines a result has, and the query.
LOGS = [
    ("English logs", "12:00:01 ERROR staging port {} timeout", 400, "staging port timeout"),
    ("Chinese logs", "错误：数据库的端口是{}，连接超时", 400, "数据库端口"),
    ("Russian logs", "Ошибка: порт базы данных {} не отвечает", 400, "ошибка порт базы"),
    ("One-line results", "staging port {} timeout", 1, "staging port timeout"),
    ("English logs", "ERROR staging db port {} timeout on retry", 400, "error staging db port timeout on retry"),
]

Search = Callable[[list[str]], str]


@dataclass(frozen=True)
class Compaction:
    lines: list[bytes]
    """The transcript, up to and including the summary."""
    passages: list[str]
    """The text of those lines."""
    dropped: list[str]


@dataclass(frozen=True)
class Question:
    kind: str
    words: list[str]
    answer: str


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif isinstance(value, dict) and value.get("type") not in ("image", "document"):
        yield from strings([item for key, item in value.items() if key != "type"])


def passages_of(line: dict[str, Any]) -> list[str]:
    """What was said, called and returned in one line of the main conversation."""
    if line.get("type") not in ("user", "assistant") or line.get("isSidechain") or line.get("isMeta"):
        return []
    content = line["message"]["content"]
    blocks = [{"text": content}] if isinstance(content, str) else content
    texts = ("\n".join(strings([block.get(field) for field in ("text", "input", "content")])) for block in blocks)
    return [text for text in texts if text]


def words_of(text: str) -> list[str]:
    return [word.lower() for word in WORD.findall(text)]


def long_words(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words_of(text) if len(word) > 2 and word.isalpha()))


def names_in(passages: list[str]) -> set[str]:
    """Names of three words or more, so that two words never spell one out."""
    names = {name for passage in passages for name in NAME.findall(passage)}
    return {name for name in names if len(name) <= 80 and len(long_words(name)) >= 3}


def compactions(path: Path) -> Iterator[Compaction]:
    raw: list[bytes] = []
    lines: list[dict[str, Any]] = []
    seen: set[str] = set()
    for text in path.read_bytes().splitlines():
        try:
            line = json.loads(text)
        except ValueError:
            continue
        raw.append(text)
        # A resumed conversation writes its lines again.
        lines.append({} if line.get("uuid") in seen else line)
        seen.add(line.get("uuid", ""))
    ends = [number + 1 for number, line in enumerate(lines) if line.get("isCompactSummary")]
    for end, next_end in zip(ends, [*ends[1:], len(lines)], strict=False):
        before = [passage for line in lines[:end] for passage in passages_of(line)]
        later = [text for line in lines[end:next_end] if line.get("type") == "assistant" for text in passages_of(line)]
        summary = before[-1].lower()
        dropped = sorted(name for name in names_in(before) & names_in(later) if name.lower() not in summary)
        random.Random(0).shuffle(dropped)
        yield Compaction(raw[:end], before, dropped[:FACTS_PER_SUMMARY])


def questions(name: str, passages: list[str]) -> Iterator[Question]:
    def pick(words: list[str], count: int) -> list[str]:
        return [words[index] for index in sorted(random.Random(name).sample(range(len(words)), count))]

    first = next(passage for passage in passages if name in passage)
    line = next(line for line in first.splitlines() if name in line)
    start = line.index(name)
    mention = line[max(0, start - 60) : start + len(name) + 60]
    yield Question("exact name", [name], name)
    yield Question("exact name, first mention", [name], mention)
    yield Question("two words of the name", pick(long_words(name), 2), name)
    # The first and the last word may have been cut.
    beside = [word for word in long_words(mention)[1:-1] if word not in words_of(name)]
    if len(beside) >= 3:
        yield Question("three words beside the name", pick(beside, 3), name)


def fitted(text: str) -> str:
    return text.encode(errors="replace")[:ROOM].decode(errors="ignore")


def run_ctx(ctx: Path, home: Path, *arguments: str, given: str = "") -> str:
    command, env = [str(ctx), *arguments], {"HOME": str(home)}
    done = subprocess.run(command, input=given.encode(), stdout=subprocess.PIPE, env=env, cwd=home, check=True)
    return done.stdout.decode()


def event(home: Path, name: str, **fields: str) -> str:
    place = {"session_id": "measured", "cwd": str(home), "transcript_path": str(home / "transcript.jsonl")}
    return json.dumps({"hook_event_name": name} | place | fields)


def start_conversation(ctx: Path, home: Path, lines: Iterable[bytes]) -> None:
    """Makes `lines` the transcript of the conversation `measured`."""
    transcript = home / "transcript.jsonl"
    with transcript.open("wb") as file:
        for line in lines:
            if file.tell() < LARGE:
                file.write(line.rstrip() + b"\n")
            else:
                break
    run_ctx(ctx, home, "hook", "claude", given=event(home, "SessionStart", source="resume"))


def ctx_search(ctx: Path, compaction: Compaction, home: Path) -> Search:
    home.mkdir()
    start_conversation(ctx, home, compaction.lines)
    return lambda words: run_ctx(ctx, home, "recall", "--session", "measured", "--", *words)


def rg_search(compaction: Compaction, file: Path) -> Search:
    """The words in order and close together, in decoded text, with 150 bytes on each side and no line twice."""
    text = "\n".join(" ".join(passage.split()) for passage in compaction.passages)
    file.write_text(text, encoding="utf-8", errors="replace")

    def search(words: list[str]) -> str:
        pattern = ".{0,150}" + ".{0,60}".join(word.replace(".", r"\.") for word in words) + ".{0,150}"
        command = ["rg", "--no-config", "--no-unicode", "--text", "-io", "-e", pattern, str(file)]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if done.returncode > 1:
            done.check_returncode()
        return "\n".join(dict.fromkeys(done.stdout.decode(errors="replace").splitlines()))

    return search


def bm25_search(compaction: Compaction) -> Search:
    """Okapi BM25 with the usual constants, over chunks that end between words, with names split into words."""
    k1, b = 1.2, 0.75
    piece = re.compile(rf".{{1,{CHUNK}}}(?:\s|\Z)|.{{{CHUNK}}}", re.DOTALL)
    chunks = list(dict.fromkeys(chunk for passage in compaction.passages for chunk in piece.findall(passage)))
    counts = [Counter(words_of(chunk)) for chunk in chunks]
    lengths = [count.total() for count in counts]
    average = sum(lengths) / len(chunks)

    def search(words: list[str]) -> str:
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(words_of(" ".join(words))):
            holding = [(index, count[term]) for index, count in enumerate(counts) if term in count]
            rarity = math.log(1 + (len(chunks) - len(holding) + 0.5) / (len(holding) + 0.5))
            for index, times in holding:
                scores[index] += rarity * times * (k1 + 1) / (times + k1 * (1 - b + b * lengths[index] / average))
        return "\n".join(chunks[index] for index in sorted(scores, key=lambda index: (-scores[index], -index)))

    return search


def measure(compaction: Compaction, builds: dict[str, Path]) -> Iterator[tuple[str, dict[str, bool]]]:
    """For each question, its kind and which searches showed the answer. White space does not count."""
    with tempfile.TemporaryDirectory() as scratch:
        searches = {
            label: ctx_search(ctx, compaction, Path(scratch, f"home-{number}"))
            for number, (label, ctx) in enumerate(builds.items())
        }
        searches |= {"rg": rg_search(compaction, Path(scratch, "text")), "BM25": bm25_search(compaction)}
        outputs: dict[tuple[str, ...], dict[str, str]] = {}
        for name in compaction.dropped:
            for question in questions(name, compaction.passages):
                key, answer = tuple(question.words), "".join(question.answer.split())
                if key not in outputs:
                    outputs[key] = {label: fitted(search(question.words)) for label, search in searches.items()}
                yield question.kind, {label: answer in "".join(text.split()) for label, text in outputs[key].items()}


def halves(paths: list[Path]) -> dict[str, list[Path]]:
    """Alternate transcripts that have a summary, in an order that depends on their content alone."""
    summarised = [path for path in paths if b'"isCompactSummary":true' in path.read_bytes()]
    summarised.sort(key=lambda path: hashlib.sha256(path.read_bytes()).digest())
    return {"tuning": summarised[::2], "held-out": summarised[1::2]}


def repeated(lines: Callable[[int], Iterable[bytes]]) -> Iterator[bytes]:
    """Round after round of lines, with new ids in each, as one conversation in which nothing was rewound."""
    for number in itertools.count():
        for line in lines(number):
            line = re.sub(rb'"(uuid|id|tool_use_id)": ?"', rb"\g<0>%d-" % number, line)
            yield re.sub(rb'"parentUuid": ?(null|"[^"]*")', b'"parentUuid":"not in the file"', line)


def log_rounds(line: str, count: int) -> Callable[[int], Iterable[bytes]]:
    """A call and a result that Claude Code wrote, with a log as the result."""
    lines = [text for text in CAPTURED.read_bytes().splitlines() if b"toolu_mock40859_0000_0" in text]
    log = json.dumps("\n".join(line.format(f"{row}#") for row in range(count)), ensure_ascii=False).encode()
    exchange = [text.replace(b'"a"', log, 1) for text in lines if b'"uuid"' in text]
    return lambda number: (text.replace(b"#", b"%d" % number) for text in exchange)


def cost(ctx: Path, home: Path, *arguments: str, given: str = "") -> tuple[float, float]:
    """Processor seconds and peak MB. Linux counts this script's own memory as the least that a child can have had."""
    command, env = [str(ctx), *arguments], {"HOME": str(home)}
    (home / "input").write_text(given)
    with (
        (home / "input").open() as stdin,
        subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, env=env, cwd=home) as process,
    ):
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cells(runs: list[tuple[float, float]], reports: list[tuple[float, float]]) -> str:
    """Two cells: the median of the ratios of time, and the peak."""
    ratio = statistics.median(run[0] / report[0] for run, report in zip(runs, reports, strict=True))
    return f"{ratio:.1f} | {max(peak for _, peak in runs):.0f}"


def print_speed(ctx: Path, paths: list[Path]) -> None:
    def real(_: int) -> Iterator[bytes]:
        for path in paths:
            with path.open("rb") as file:
                yield from file

    cases = [("Real ones, repeated", real, "why did the test of session_state.go fail with an error")]
    print("| Transcript | Query | Recall | Peak MB | The hook before a compaction | Peak MB |")
    print("|---|---|--:|--:|--:|--:|")
    for name, lines, query in [*cases, *((name, log_rounds(line, rows), query) for name, line, rows, query in LOGS)]:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch)
            start_conversation(ctx, home, repeated(lines))
            reports, recalls, hooks = [], [], []
            for _ in range(5):
                reports.append(cost(ctx, home, "report", "--session", "measured"))
                recalls.append(cost(ctx, home, "recall", query, "--session", "measured"))
                hooks.append(cost(ctx, home, "hook", "claude", given=event(home, "PreCompact", trigger="auto")))
        print(f"| {name} | `{query}` | {cells(recalls, reports)} | {cells(hooks, reports)} |", flush=True)


def print_findings(builds: dict[str, Path], transcripts: list[Path], only_half: str | None) -> None:
    labels = [*builds, "rg", "BM25"]
    print(f"| Half | Query | Cases | {' | '.join(labels)} |\n|---|---|--:|{'--:|' * len(labels)}")
    for half, paths in halves(transcripts).items():
        if only_half not in (None, half):
            continue
        results: dict[str, list[dict[str, bool]]] = defaultdict(list)
        for compaction in (compaction for path in paths for compaction in compactions(path)):
            for kind, found in measure(compaction, builds):
                results[kind].append(found)
        for kind, cases in results.items():
            shares = (f"{sum(case[label] for case in cases) / len(cases):.0%}" for label in labels)
            print(f"| {half} | {kind} | {len(cases)} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ctx", type=Path, help="the binary to measure")
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--baseline", type=Path, help="another build of ctx to measure beside it")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="measure only this half of the transcripts")
    parser.add_argument("--speed", action="store_true", help="measure time and memory on 200 MB")
    arguments = parser.parse_args()
    builds = {"ctx": arguments.ctx.resolve()}
    if arguments.baseline:
        builds["baseline"] = arguments.baseline.resolve()
    if arguments.speed:
        print_speed(builds["ctx"], arguments.transcripts)
    else:
        print_findings(builds, arguments.transcripts, arguments.half)


if __name__ == "__main__":
    main()
