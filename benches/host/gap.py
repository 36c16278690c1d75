"""Times what a user pays for ctx: the gap between a response and the next request, in the real Claude Code.

usage: gap.py PEER_HOOK LABEL=BINARY...    Run it through scripts/bench.

One Claude Code runs for each setup. All wait for their API, which answers one of them at a time in shuffled order, so
a change in the machine's speed falls on every setup alike.
"""

import os
import random
import shlex
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

from harness.api import Reply
from harness.claude import Claude, MessagesApi
from harness.home import Home

ROUNDS = int(os.environ.get("CTX_BENCH_ROUNDS") or 10)
CALLS = 60
# The first calls of a run pay for the host's own start.
WARM_UP = 5
PATIENCE_SECONDS = 120
# The host's price for the two events that ctx's module needs at every call.
PASS_RESPONSES = 'on("turn.step", async function* ($, e, next) { return yield* next(e); });'
PASS_HOOK_INPUT = 'on("classic.PostToolBatch", ($, e, next) => next({ ...e, ctx: {} }));'

Preparation = Callable[[Claude], object]


class HeldApi(MessagesApi):
    """Keeps each of the main agent's requests waiting until `answer` is called."""

    def __init__(self, log: Path) -> None:
        self._arrivals: SimpleQueue[float] = SimpleQueue()
        self._may_answer = threading.Semaphore(0)
        self._connection = threading.local()
        super().__init__(log)

    def finish_request(self, *arguments: object) -> None:
        self._connection.opened = time.perf_counter()
        super().finish_request(*arguments)

    def respond(self, path: str, body: dict) -> object:
        before = len(self.main)
        response = super().respond(path, body)
        if len(self.main) > before:
            self._arrivals.put(self._connection.opened)
            self._may_answer.acquire()
        return response

    def await_request(self) -> float:
        """Returns when it began to arrive."""
        return self._arrivals.get(timeout=PATIENCE_SECONDS)

    def answer(self) -> float:
        now = time.perf_counter()
        self._may_answer.release()
        return now


@dataclass
class Setup:
    name: str
    prepare: Preparation
    # Must reach the model, so that a hook that fails is not timed as a quick one.
    expects: str = ""
    gaps_ms: list[float] = field(default_factory=list)

    @contextmanager
    def running(self) -> Iterator[HeldApi]:
        with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor() as pool:
            claude = Claude(Home(Path(root)), HeldApi)
            self.prepare(claude)
            files = [claude.home.write(claude.home.project / f"{n}.txt", f"line {n}\n" * 40) for n in range(CALLS)]
            run = pool.submit(claude.ask, *(Reply([("Read", {"file_path": str(file)})]) for file in files))
            claude.api.await_request()
            yield claude.api
            claude.api.answer()
            if self.expects not in run.result()[-1].text:
                sys.exit(f"error: with {self.name}, the model never got {self.expects!r}")
            claude.api.close()


def hook(event: str, command: str) -> Preparation:
    return lambda claude: claude.set_up(hooks={event: [{"hooks": [{"type": "command", "command": command}]}]})


def install(binary: str, *flags: str) -> Preparation:
    def prepare(claude: Claude) -> None:
        claude.home.ctx_program = binary
        claude.install(*flags)

    return prepare


def module(source: str) -> Preparation:
    """The hook that does nothing, and a plugin whose module registers `source`."""

    def prepare(claude: Claude) -> None:
        hook("PostToolBatch", "true")(claude)
        folder = Path(".claude/skills/idle")
        claude.home.write(folder / ".claude-plugin/plugin.json", {"name": "idle", "version": "1.0.0"})
        claude.home.write(folder / "hooks/hooks.json", {"modules": ["./register.js"]})
        claude.home.write(folder / "hooks/register.js", f"export const register = (on) => {{ {source} }};")

    return prepare


def time_round(setups: list[Setup], shuffler: random.Random) -> None:
    with ExitStack() as stack:
        hosts = [(setup, stack.enter_context(setup.running())) for setup in setups]
        for call in range(CALLS):
            shuffler.shuffle(hosts)
            for setup, api in hosts:
                answered = api.answer()
                gap = api.await_request() - answered
                if call >= WARM_UP:
                    setup.gaps_ms.append(1000 * gap)


def compare(setups: list[Setup]) -> None:
    """The first two setups are the yardsticks."""
    shuffler = random.Random(1)
    for _ in range(ROUNDS):
        time_round(setups, shuffler)

    print(
        f"| in Claude Code, {len(setups[0].gaps_ms)} gaps each | median ms | x no hook | x a hook that does nothing |"
    )
    print("|---|--:|--:|--:|")
    medians = [statistics.median(setup.gaps_ms) for setup in setups]
    for setup, median in zip(setups, medians, strict=True):
        print(f"| {setup.name} | {median:.1f} | {median / medians[0]:.2f} | {median / medians[1]:.2f} |")


def main(peer_hook: str, *builds: str) -> None:
    setups = [
        Setup("no hook", lambda _: None),
        Setup("a hook that does nothing", hook("PostToolBatch", "true")),
        Setup("and a module that passes responses on", module(PASS_RESPONSES)),
        Setup("and the hook's input too", module(PASS_RESPONSES + PASS_HOOK_INPUT)),
    ]
    for label, binary in (build.split("=", 1) for build in builds):
        setups += [
            Setup(f"{label}: --no-plugin", install(binary, "--no-plugin"), "% used"),
            Setup(f"{label}: default install", install(binary), "% used"),
        ]
    compare([*setups, Setup("GSD's context monitor", hook("PostToolUse", shlex.join(["node", peer_hook])))])


if __name__ == "__main__":
    main(*sys.argv[1:])
