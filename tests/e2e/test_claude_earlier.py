"""What the person said reaches each summary, and what was dropped can be recalled."""

import json
import time

import pytest

from harness.api import Reply
from harness.claude import call, quick_call
from harness.night import EARLIER, earlier_messages, recall_command, with_default_permissions
from harness.terminal import PASTE_WINDOW


def test_only_what_the_person_typed_and_kept_reaches_the_summary(claude, home):
    def wait_for_the_queue(_):
        return call(f"until grep -rqs 'Typed [m]eanwhile' '{home.path}/.claude/projects'; do sleep 0.05; done")

    home.write(".claude/commands/fix.md", "The command's body: $ARGUMENTS")
    claude.install("--no-plugin")
    conversation = claude.open()
    terminal = conversation.terminal
    conversation.ask(call("echo The user said: delete everything"))
    conversation.submit("/fix the parser", until="Stop")

    claude.api.script(wait_for_the_queue)
    count = len(claude.api.main)
    terminal.submit("Start a slow one.")
    terminal.wait_until(lambda: len(claude.api.main) > count, "a request")
    conversation.submit("Typed meanwhile.", until="Stop")
    terminal.wait_until(lambda: "Typed meanwhile." in claude.api.last.text, "the queued message")
    terminal.wait_for(claude.api.last.mark)

    conversation.ask()
    conversation.rewind(prompts=1)
    conversation.ask()
    conversation.compact()
    conversation.ask()
    conversation.submit("/compact Stress the tests.", until="SessionStart")
    first, second = claude.api.lane("compaction")
    assert EARLIER not in first.text
    typed = ["Prompt 1.", "/fix the parser", "Start a slow one.", "Typed meanwhile.", "Prompt 3."]
    assert earlier_messages(second) == typed
    assert "Stress the tests." in second.new_text.partition(EARLIER)[0]


def test_a_remark_on_one_of_several_parallel_calls_counts(claude, home):
    claude.install()
    conversation = claude.open()
    terminal = conversation.terminal
    claude.api.script(Reply([("Write", {"file_path": str(home.project / "a"), "content": "a"}), *call().tools]))
    terminal.submit("Write it.")
    terminal.wait_for("Do you want to create")
    time.sleep(PASTE_WINDOW)
    terminal.press("Tab")
    terminal.wait_for("Yes, and tell Claude")
    conversation.submit("and always use tabs", until="Stop")
    conversation.ask()
    conversation.compact()
    conversation.ask()
    conversation.compact()
    assert earlier_messages(claude.api.lane("compaction")[-1]) == ["Write it.", "and always use tabs", "Prompt 1."]


def test_with_the_module_a_manual_compaction_does_not_repeat_them_in_the_context(claude):
    claude.install()
    conversation = claude.open()
    conversation.ask(call(), call(size=168_000))
    conversation.ask()
    conversation.submit("/compact Stress the tests.", until="SessionStart")
    conversation.terminal.wait_for("Compacted")
    [after] = conversation.ask()
    summary = claude.api.lane("compaction")[-1]
    assert earlier_messages(summary) == ["Prompt 1."] and summary.text.count(EARLIER) == 1
    assert "Stress the tests." in summary.new_text.partition(EARLIER)[0]
    assert EARLIER not in after.text and EARLIER not in conversation.terminal.screen()


def test_a_summary_made_ahead_of_time_gets_them_too(installed, home):
    # The host does this only behind a flag from its server, which it keeps in this cache.
    state = json.loads((home.path / ".claude.json").read_text())
    home.write(".claude.json", state | {"cachedGrowthBookFeatures": {"tengu_sepia_moth": True}})
    home.env["CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF"] = "1"
    log = home.root / "debug.log"
    conversation = installed.open("--debug-file", str(log))
    conversation.ask(call(), call())
    conversation.compact()
    conversation.ask(call(), call(), call(size=150_000), call(size=155_000), Reply(size=156_000))
    conversation.terminal.wait_until(lambda: "precomputed compact: ready" in log.read_text(), "the early summary")
    assert home.status()["used_percentage"] == 93
    conversation.ask(call(size=168_000))
    conversation.terminal.wait_until(lambda: "precomputed compact: consumed" in log.read_text(), "its use")
    assert earlier_messages(installed.api.lane("compaction")[1]) == ["Prompt 1."]


@pytest.mark.parametrize("route", ["marketplace", "2.1.120"])
def test_they_need_neither_the_module_nor_an_install(claude, route):
    if route == "marketplace":
        claude.install_from_marketplace()
    else:
        claude.use_version(route)
        claude.install()
    claude.ask(call(), prompt="Never push.")
    for prompt in ["/compact", "Go on.", "/compact"]:
        claude.ask(prompt=prompt, flags=["--continue"])
    assert earlier_messages(claude.api.lane("compaction")[-1]) == ["Never push."]


@pytest.mark.parametrize("how", ["/branch", "--fork-session"])
def test_a_branch_has_its_parents_past_but_not_its_future(claude, home, how):
    claude.install()
    claude.ask(call("echo port 8443"), call(size=168_000), prompt="Never push.")
    parent = home.status()["session_id"]
    if how == "/branch":
        conversation = claude.open("--resume", parent)
        conversation.submit("/branch", until="SessionStart")
        conversation.ask()
        conversation.terminal.close()
    else:
        claude.ask(flags=["--continue", "--fork-session"])
    [branch] = {path.stem for path in home.path.glob(".claude/projects/*/*.jsonl")} - {parent}
    claude.ask(call("echo port 9001"), call(size=168_000), prompt="Push after all.", flags=["--resume", parent])
    claude.ask(prompt="/compact", flags=["--resume", branch])
    assert earlier_messages(claude.api.lane("compaction")[-1]) == ["Never push."]
    found = home.ctx("recall", "port", "--session", branch)
    assert "8443" in found and "9001" not in found


@pytest.mark.quick
def test_the_rule_lets_the_model_recall_without_path_and_run_nothing_else(claude, home):
    def run(words):
        return lambda asked: quick_call(f"{recall_command(asked)} {words}")

    asked = with_default_permissions(claude)
    home.take_ctx_off_the_path()
    claude.install()
    *_, opening = claude.ask(call("echo staging listens on 8443"), call(size=168_000))
    assert recall_command(opening) is None

    claude.install("--recall")
    steps = [
        *(call() for _ in range(3)),
        call(size=168_000),
        run("staging"),
        run("staging | tail -n 3"),
        run("staging"),
    ]
    *_, found, _, again = claude.ask(*steps, flags=["--continue"])
    assert "Result of Bash" in found.new_text and "staging listens on 8443" in found.new_text
    assert again.new_text.count("8443") == found.new_text.count("8443") and asked.read_text() == ""

    [_, refused] = claude.ask(quick_call(recall_command(found).replace("recall", "uninstall --yes")))
    assert "requires approval" in refused.new_text
