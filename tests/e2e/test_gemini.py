"""ctx in Gemini CLI."""

import re

import pytest

from harness.api import Reply
from harness.gemini import LIMIT, WINDOW, call, tool
from harness.notices import GUIDELINES, JUST_COMPACTED, assert_silent, assert_true, error, notes_file


def test_guidelines_and_true_notices_arrive_and_resume_keeps_the_prompt(gemini, home):
    gemini.install()
    home.configure("notices.cadence", "every")
    steps = call("seq 3000"), call("false", size=200_000), call("echo a", "echo b"), call("seq 100000")
    first, *later = gemini.ask(*steps, prompt="The first prompt.")
    assert first.text.count(GUIDELINES) == 1 and first.notices == []
    [resumed] = gemini.ask(resume=True)
    assert "The first prompt." in resumed.text
    assert resumed.text.count(GUIDELINES) == 1 and resumed.notice.is_full
    for request in [*later, resumed]:
        assert_true(request, LIMIT)
    print("errors in points:", [round(error(request, LIMIT), 2) for request in later])


@pytest.mark.parametrize(("model", "limit"), [({}, LIMIT), ({"compressionThreshold": 0.1}, 104_858)], ids=["50", "10"])
def test_the_figure_is_true_before_and_after_a_compression(gemini, model, limit):
    gemini.set_up(model=model)
    gemini.install()
    gemini.ask(call("seq 5000"))
    requests = gemini.ask(call(size=limit - 1000), call(size=limit + 1000), call(), resume=True)
    assert_true(requests[1], limit)
    first, second = gemini.api.after_compaction
    assert first is requests[2] and first.notices == []
    assert JUST_COMPACTED in second.new_text and GUIDELINES in second.new_text
    assert_true(second, limit)


def test_the_prompt_after_a_manual_compression_gets_no_stale_figure(gemini):
    gemini.install()
    terminal = gemini.open()
    gemini.ask_in(terminal, Reply(size=130_000))
    assert_true(gemini.ask_in(terminal, Reply(size=200_000)), LIMIT)
    terminal.submit("/compress")
    terminal.wait_for("compressed")
    assert gemini.ask_in(terminal, Reply()).notices == []
    assert_true(gemini.ask_in(terminal, Reply()), LIMIT)


def test_a_one_prompt_run_is_told_the_truth_past_the_threshold(gemini):
    gemini.install()
    _, near, past = gemini.ask(call(size=LIMIT - 30_000), call(size=LIMIT + 100_000))
    assert not gemini.api.lane("compaction")
    assert_true(near, LIMIT)
    assert "compaction waits for the next prompt" in near.notice.text
    assert_true(past, WINDOW)


@pytest.mark.quick
@pytest.mark.windows
def test_checkpoint_notes_come_back_after_compression(gemini):
    def save(asked):
        return Reply([tool("write_file", file_path=notes_file(asked), content=notes)])

    notes = "Goal: port the parser."
    gemini.install("--checkpoint")
    gemini.ask(call("seq 5000"), call(size=380_000), save, Reply(size=LIMIT + 1000))
    gemini.ask(call(), call(), resume=True)
    assert notes in gemini.api.after_compaction[-1].new_text.partition("Your notes from before the compaction")[2]


def test_a_subagent_never_gets_the_parents_figure(gemini, home):
    gemini.install()
    home.configure("notices.cadence", "every")
    gemini.api.script(call(), Reply([tool("complete_task", result={"response": "ok"})]), lane="subagent")
    delegate = Reply([tool("invoke_agent", agent_name="generalist", prompt="Help.")], size=200_000)
    _, after = gemini.ask(delegate)
    child = gemini.api.lane("subagent")
    assert len(child) == 2 and not re.search(r"\[context: \d", child[-1].text)
    assert_true(after, LIMIT)


def test_status_and_report_run_by_the_agent_are_its_own_conversation(gemini, claude):
    def after_another_host_has_run(request):
        claude.ask(Reply(size=30_000))
        return call(status)(request)

    gemini.install()
    claude.install()
    status = "mkdir src && cd src && ctx status --format 'On {host} at {used_percentage}%' && ctx report --json"
    *_, last = gemini.ask(call(size=262_144), after_another_host_has_run)
    assert "On gemini at 50%" in last.new_text and "262144" in last.new_text


def test_an_untrusted_folder_gets_nothing_and_doctor_says_why(gemini, home):
    gemini.install()
    assert "folder-untrusted" not in home.complaints()
    gemini.set_trust("DO_NOT_TRUST")
    assert "folder-untrusted" in home.complaints()
    terminal = gemini.open()
    terminal.submit("Go on.")
    terminal.wait_for("reply_")
    assert_silent(gemini.api.main)


def test_the_prompt_and_tool_results_go_through_with_the_binary_deleted(gemini, home):
    gemini.install()
    home.binary.unlink()
    requests = gemini.ask(call("echo the result"))
    assert_silent(requests)
    assert "Go on." in requests[0].text and "Output: the result" in requests[1].new_text


def test_uninstall_is_exact_and_nothing_more_arrives(gemini, home):
    original = "// My settings\n" + gemini.settings.read_text().replace('"privacy"', '/* mine */ "privacy"')
    gemini.settings.write_text(original)
    gemini.install()
    assert "/* mine */" in gemini.settings.read_text()
    assert gemini.ask(call())[1].notice
    home.ctx("uninstall", "--yes")
    assert gemini.settings.read_text() == original
    assert_silent(gemini.ask(call()))


def test_plain_doctor_notices_a_conversation_without_hooks(gemini, home):
    gemini.install()
    binary = home.binary.rename(home.root / "ctx")
    gemini.ask()
    binary.rename(home.binary)
    assert "in ~/project" in home.complaints()["hooks-not-running"]["message"]
    gemini.ask()
    assert "hooks-not-running" not in home.complaints()
