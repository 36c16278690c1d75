"""Captures the screens that `scripts/pictures` draws. The agents and ctx are real; only the model is scripted."""

import itertools
import json
import shutil
from collections.abc import Callable

import pytest

from harness import extras
from harness.api import Reply, Request
from harness.claude import OPUS, Claude, bash, call, delegate
from harness.codex import Codex
from harness.gemini import Gemini
from harness.home import CHECKOUT, Home

SCREENS = CHECKOUT / "target/screens"
HISTORY = SCREENS / "history"
COLUMNS = 96
# A request's JSON has more bytes than the text that is billed.
JSON_BYTES_PER_TOKEN = 3.4
END = "(end of the output)"


def test_the_bar(claude: Claude, home: Home) -> None:
    open_project(claude, "shop")
    home.run("git", "init", "--initial-branch", "main")
    home.write(home.project / "cart.rs", "")
    home.run("git", "add", ".")
    claude.install()
    conversation = claude.open(model=OPUS)
    conversation.ask(call(), call(size=117_000))
    conversation.terminal.wait_for("32%")
    conversation.terminal.wait_for("main*")
    [line] = [line for line in conversation.terminal.screen("-e").splitlines() if "32%" in line]
    save("bar", line.replace("  ", "", 1))


def test_sessions(claude: Claude, codex: Codex, gemini: Gemini, home: Home) -> None:
    home.ctx("install", "--yes", "--host", "claude")
    extras.add_agents(home, "reviewer")
    open_project(claude, "blog")
    for prompt in ("Summarise the changes", "Write a commit message"):
        claude.ask(prompt=prompt)
    claude.api.script(
        call(), Reply([("Write", {"file_path": str(home.project / "feed.xml"), "content": ""})], size=41_000)
    )
    terminal = claude.open(model=OPUS).terminal
    terminal.submit("Add an RSS feed")
    terminal.wait_for("Do you want")
    gemini.set_trust("TRUST_FOLDER")
    gemini.ask(Reply(size=131_000), prompt="Find the broken links in old posts")
    open_project(claude, "shop")
    codex.api.script(Reply(size=142_000))
    terminal = home.open_terminal("codex")
    terminal.wait_for("? for shortcuts")
    terminal.submit("Upgrade it.")
    terminal.wait_for("reply_")
    terminal.submit("/rename Upgrade the payment client")
    claude.api.script(call(), Reply(size=155_000))
    claude.open().submit("Find out why the import is slow", until="Stop")

    started = home.root / "started"
    claude.api.script(call(size=31_000), call(f"touch {started}; sleep 60", size=33_000), lane="subagent")
    review = delegate(subagent_type="reviewer", description="Check the migration")
    claude.api.script(call(), call(size=268_000), review)
    terminal = claude.open(model=OPUS).terminal
    terminal.submit("Move the cart to Postgres")
    terminal.wait_until(started.exists, "the subagent's second call")
    save("sessions", capture(home, "ctx sessions --all"))


def test_report(claude: Claude, home: Home) -> None:
    """The conversation reads ctx's own source, so the tool results are real ones."""
    open_project(claude, "ctx")
    shutil.copytree(CHECKOUT / "src", home.project / "src")
    shutil.copy(CHECKOUT / "docs/internals/architecture.md", home.project / "CLAUDE.md")
    claude.install()
    files = sorted(str(path.relative_to(home.project)) for path in home.project.glob("src/*/*.rs"))
    reads = (Reply([("Read", {"file_path": file})]) for file in files)
    replies = [Reply([bash("grep -rn 'pub fn' src/host")])]
    for word in ("Receipt", "Ledger", "Planner", "Scope", "Forecast", "Tick", "Limit", "Notes", "Plan", "Site", "Host"):
        replies += [*itertools.islice(reads, 8), Reply([bash(f"grep -rnw {word} src")])]
    claude.api.script(billed_in_full(next(reads)), *itertools.islice(reads, 6), lane="subagent")
    replies.insert(20, delegate(description="Trace the uninstall"))
    claude.ask(billed_in_full(replies[0]), *replies[1:], prompt="Review how settings are changed and put back")
    save("report", capture(home, "ctx report"))


@pytest.mark.skipif(not HISTORY.exists(), reason="scripts/pictures was given no transcripts")
def test_report_all(home: Home) -> None:
    shutil.copytree(HISTORY, home.path / ".claude/projects/history")
    save("report-all", capture(home, "ctx report --all --since 104w"))


def test_trim(claude: Claude, home: Home) -> None:
    open_project(claude, "shop")
    extras.add_mcp_servers(home, "tickets", "wiki")
    extras.add_skills(home, "deploy", "release-notes")
    extras.add_agents(home, "reviewer", "translator")
    extras.add_plugins(claude, "design-kit")
    shutil.copy(CHECKOUT / "docs/internals/architecture.md", home.project / "CLAUDE.md")
    claude.set_up(permissions={"allow": ["Agent", "Bash", "Read", "Skill", "mcp__tickets"], "defaultMode": "default"})
    find_ticket = [
        Reply([("ToolSearch", {"query": "select:mcp__tickets__find_1", "max_results": 1})]),
        Reply([("mcp__tickets__find_1", {"query": "checkout"})]),
    ]
    habits = [find_ticket, [delegate(subagent_type="reviewer")], find_ticket, [Reply([("Skill", {"skill": "deploy"})])]]
    for replies in 3 * habits:
        conversation = claude.open(model=OPUS)
        conversation.ask(call(), *replies)
        conversation.terminal.submit("/exit")
        conversation.terminal.wait_until(lambda ended=conversation: not ended.terminal.screen(), "the host to exit")
    # The diff of the settings would double the picture's height.
    table, _diff = capture(home, "ctx trim --dry-run").split("Create ~/")
    save("trim", table)


def open_project(claude: Claude, name: str) -> None:
    claude.start_in(claude.home.path / name)


def billed_in_full(reply: Reply) -> Callable[[Request], Reply]:
    """The scripted API bills a fixed size for a first request. This bills it by what the agent really sent."""
    return lambda request: Reply(reply.tools, size=round(len(json.dumps(request.body)) / JSON_BYTES_PER_TOKEN))


def capture(home: Home, command: str) -> str:
    """What the command leaves on a terminal, with its colours."""
    home.link("ctx", home.ctx_program)
    script = f"stty cols {COLUMNS}; echo '$ {command}'; {command} && echo '{END}'; sleep 60"
    terminal = home.open_terminal("sh", "-c", script)
    terminal.wait_for(END)
    return terminal.screen("-e", "-S", "-").split(END)[0]


def save(name: str, screen: str) -> None:
    assert "ctx-e2e" not in screen, f"a scratch path is on the screen:\n{screen}"
    SCREENS.mkdir(parents=True, exist_ok=True)
    (SCREENS / f"{name}.ansi").write_text(screen.rstrip() + "\n")
