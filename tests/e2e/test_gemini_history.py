"""Gemini CLI rewrites its history in several ways, and only one of them is a compression."""

import time

from harness.api import Reply
from harness.gemini import LIMIT, call
from harness.notices import GUIDELINES, JUST_COMPACTED, assert_silent, assert_true
from harness.terminal import PASTE_WINDOW


def rewind(terminal, prompts):
    terminal.submit("/rewind")
    terminal.wait_for("Stay at current position")
    for key in [*["Up"] * prompts, "Enter"]:
        time.sleep(PASTE_WINDOW)
        terminal.press(key)
    terminal.choose("Rewind conversation")
    terminal.wait_until(lambda: "Confirm Rewind" not in terminal.screen(), "the rewind")
    time.sleep(PASTE_WINDOW)
    terminal.press("C-u")


def test_a_rewind_gives_no_stale_figure_and_the_guidelines_only_if_it_took_them(gemini):
    gemini.install()
    terminal = gemini.open()
    gemini.ask_in(terminal, Reply(size=21_000))
    gemini.ask_in(terminal, Reply(size=400_000))
    rewind(terminal, prompts=1)
    first, second = gemini.ask_in(terminal, Reply()), gemini.ask_in(terminal, Reply())
    assert "Prompt 1." not in first.text and first.notices == []
    assert JUST_COMPACTED not in second.text and second.text.count(GUIDELINES) == 1
    assert_true(second, LIMIT)
    rewind(terminal, prompts=3)
    anew = gemini.ask_in(terminal, Reply())
    assert "Prompt 0." not in anew.text and anew.notices == [] and anew.text.count(GUIDELINES) == 1


def test_masking_old_tool_output_only_lowers_the_figure(gemini, home):
    gemini.install()
    home.configure("notices.cadence", "every")
    gemini.ask(call())
    reads = [call(f"seq {n}00000 {n}04500", size=300_000 + n * 10_000) for n in range(1, 15)]
    *_, before, last = gemini.ask(*reads, call(size=200_000), resume=True)
    assert "Tool output collapsed" in before.text
    assert any("removeIds" in chat.read_text() for chat in home.path.rglob("session-*.jsonl"))
    assert JUST_COMPACTED not in last.text and last.text.count(GUIDELINES) == 1
    assert_true(last, LIMIT)


def test_resuming_after_a_compression_is_not_another(gemini):
    gemini.install()
    gemini.ask(call("seq 5000"))
    gemini.ask(call(size=LIMIT + 1000), call(), resume=True)
    assert JUST_COMPACTED in gemini.api.after_compaction[-1].new_text
    for request in gemini.ask(call(), resume=True):
        assert JUST_COMPACTED not in request.new_text


def test_claude_codes_hook_migrated_to_gemini_does_nothing(gemini, claude, home):
    claude.install("--no-plugin")
    home.write("project/.claude/settings.json", {"hooks": claude.read_settings()["hooks"]})
    home.run("gemini", "hooks", "migrate", "--from-claude")
    assert "hook claude" in (home.project / ".gemini/settings.json").read_text()
    gemini.ask(call(), prompt="The first prompt.")
    [resumed] = gemini.ask(resume=True)
    assert "The first prompt." in resumed.text
    assert_silent(gemini.api.main)
    assert not list(home.path.rglob("conversations/claude-*"))
