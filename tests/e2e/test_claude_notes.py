"""Notes in worktrees, subagents, branches and later conversations, with the host's default permissions."""

import re
from pathlib import Path

import pytest

from harness.api import Reply
from harness.claude import call, delegate
from harness.night import (
    CURRENT_NOTES,
    NO_CHECKPOINT,
    OLDER_NOTES,
    enter_worktree,
    hand_over_file,
    make_repository,
    told_the_person,
    with_default_permissions,
    write,
)
from harness.notices import GUIDELINES, JUST_COMPACTED, notes_file

NOTES = "# Port the parser\nNEXT: drop the old table"
STREAM = ["--output-format", "stream-json", "--verbose"]


@pytest.fixture(autouse=True)
def never_asks(claude, home):
    make_repository(home)
    asked = with_default_permissions(claude)
    yield
    assert asked.read_text() == ""


def save(asked):
    return write(notes_file(asked), NOTES)


def fill_a_context():
    """The host gives up on a conversation that fills up again at once."""
    return [*(call() for _ in range(3)), call(size=168_000)]


def is_clean(home, checkout):
    return home.git("-C", checkout, "status", "--porcelain").stdout == ""


def test_notes_in_a_worktree_are_written_ignored_and_returned(claude, home):
    claude.install("--checkpoint")
    requests = claude.ask(enter_worktree(), call(size=120_000), save, call(size=168_000))
    worktree = home.project / ".claude/worktrees/night"
    assert Path(notes_file(requests[2])).is_relative_to(worktree) and is_clean(home, worktree)
    assert NOTES in requests[-1].text.partition(CURRENT_NOTES)[2]
    assert "Port the parser" in home.ctx("notes", "list")


def test_notes_follow_a_model_that_enters_a_worktree_after_it_was_asked(claude, home):
    worktree = home.project / ".claude/worktrees/night"

    def save_in_the_worktree(_):
        return write(worktree / Path(notes_file(claude.api.main[1])).relative_to(home.project), NOTES)

    claude.install("--checkpoint")
    requests = claude.ask(call(size=120_000), enter_worktree(), save_in_the_worktree, call(size=168_000))
    assert NOTES in requests[-1].text.partition(CURRENT_NOTES)[2] and is_clean(home, worktree)


def test_an_isolated_subagent_gets_its_notes_back_and_leaves_no_worktree(claude, home):
    claude.install("--checkpoint")
    claude.api.script(call(size=120_000), save, call(size=168_000), lane="subagent")
    claude.ask(delegate(isolation="worktree"))
    assert "/.claude/worktrees/" in notes_file(claude.api.lane("subagent")[1])
    assert NOTES in claude.api.after_compaction[0].text.partition(CURRENT_NOTES)[2]
    assert len(home.git("worktree", "list").stdout.splitlines()) == 1


def test_notes_from_an_earlier_context_are_only_named(claude):
    claude.install("--checkpoint")
    claude.ask(call(size=120_000), save, call(size=168_000), *fill_a_context())
    assert len(claude.api.lane("compaction")) == 2
    opening = claude.api.last.text.rpartition(JUST_COMPACTED)[2]
    assert re.search(rf"{OLDER_NOTES}, \d+\w.* old, are in /", opening)
    assert CURRENT_NOTES not in opening and "drop the old table" not in opening


def test_a_subagent_is_told_once_what_a_notice_means(claude):
    claude.install()
    claude.api.script(call(size=60_000), call(size=110_000), lane="subagent")
    claude.ask(delegate())
    _, first, second = claude.api.lane("subagent")
    assert first.notice.percent == 36 and "Do not stop early" in first.new_text
    assert second.notice and second.text.count("are no deadline") == 1 and GUIDELINES not in second.text


@pytest.mark.parametrize("kind", ["Explore", "reviewer"])
def test_a_subagent_that_cannot_write_is_not_told_to(claude, home, kind):
    home.write(
        ".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews\ntools: Read, Bash\n---\nReview."
    )
    claude.install("--checkpoint")
    claude.api.script(call(), call(size=120_000), call(size=150_000), lane="subagent")
    claude.ask(delegate(subagent_type=kind))
    last = claude.api.lane("subagent")[-1]
    assert last.notice.percent == 90 and "notes" not in last.notice.text and "Checkpoint" not in last.text


def test_a_teammate_without_the_rule_is_told_once_and_never_asked(claude, home):
    home.write(home.project / ".ctx.toml", 'presets = ["checkpoint"]')
    claude.install()
    conversation = claude.open()
    requests = conversation.ask(call(size=120_000), call(size=150_000), call(size=168_000), call(size=120_000))
    assert not any("Checkpoint" in request.text for request in requests)
    screen = " ".join(conversation.terminal.screen().split())
    assert screen.count(NO_CHECKPOINT) == 1 and "run `ctx install --checkpoint`" in screen


@pytest.mark.parametrize(
    "flags", [["--permission-mode", "acceptEdits"], ["--allowedTools", "Read,Write"], ["--allowed-tools", "Edit(//**)"]]
)
def test_a_mode_or_a_flag_that_allows_the_write_does_instead_of_the_rule(claude, home, flags):
    home.write(home.project / ".ctx.toml", "checkpoint = true")
    claude.install()
    requests = claude.ask(enter_worktree(), call(size=120_000), save, call(size=168_000), flags=flags)
    assert NOTES in requests[-1].text.partition(CURRENT_NOTES)[2]


def test_below_a_folder_that_the_host_guards_no_notes_are_asked_for(claude, home):
    claude.install("--checkpoint")
    claude.start_in(home.project / ".claude/skills")
    _, request = claude.ask(call(size=120_000), flags=STREAM)
    assert "Checkpoint" not in request.text and "below .claude" in told_the_person(claude.output)[0]


def test_the_person_hears_of_notes_that_never_came_and_of_their_own_threshold(claude, home):
    mark = '[[thresholds]]\nat = "50%"\nmessage = "Half way, at {percent}%."\nnotify = true'
    home.write(home.project / ".ctx.toml", mark)
    claude.install("--checkpoint")
    claude.ask(call(size=90_000), call(size=120_000), call(size=168_000), flags=STREAM)
    half_way, no_notes = told_the_person(claude.output)
    assert half_way.endswith("ctx: Half way, at 54%.") and NO_CHECKPOINT in no_notes


def test_without_checkpoints_the_model_is_not_told_to_save_notes(claude):
    claude.install()
    *_, last = claude.ask(call(size=135_000), call(size=150_000))
    assert "keep output short and carry on" in last.notice.text and "save notes" not in last.text


def test_a_branch_gets_its_own_copy_of_the_notes(claude):
    claude.install("--checkpoint")
    conversation = claude.open()
    _, asked, _ = conversation.ask(call(size=120_000), save)
    conversation.submit("/branch", until="SessionStart")
    conversation.compact()
    [request] = conversation.ask()
    returned = request.text.partition(CURRENT_NOTES)[2]
    assert NOTES in returned and notes_file(asked) not in returned


def test_a_branch_after_a_fresh_context_is_named_after_the_persons_prompt(claude, home):
    # In this layout the host lets go of the messages from before a compaction.
    home.env["CLAUDE_CODE_NO_FLICKER"] = "0"
    claude.install()
    home.configure("new_context", "true")
    conversation = claude.open()
    conversation.ask(call(size=90_000), Reply([("mcp__ctx__new_context", {"notes": NOTES})]), turns=2)
    conversation.submit("/branch", until="SessionStart")
    conversation.terminal.wait_for("Prompt 1. (Branch)")


def test_a_hand_over_reaches_the_next_conversation_once(claude, home):
    def follow_the_skill(request):
        return write(hand_over_file(request), NOTES)

    claude.install()
    conversation = claude.open()
    claude.api.script(follow_the_skill)
    conversation.submit("/ctx:handoff", until="Stop")
    conversation.clear()
    [first] = conversation.ask()
    assert NOTES in first.new_text.partition("Hand-over: ")[2]
    conversation.terminal.wait_for('handed over the notes "Port the parser"')
    conversation.clear()
    [second] = conversation.ask()
    assert NOTES not in second.text and is_clean(home, home.project)
