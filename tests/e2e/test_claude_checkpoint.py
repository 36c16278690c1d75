"""Notes that cross a compaction: the checkpoint preset, and a fresh context on request."""

import pytest

from harness.api import Reply
from harness.claude import OWN_WAIT, call
from harness.notices import JUST_COMPACTED, notes_file
from harness.system import spell

NOTES = "Goal: port the parser. Next: the error messages."
NEW_CONTEXT = "mcp__ctx__new_context"


def write(path, size=None):
    return Reply([("Write", {"file_path": spell(path), "content": NOTES})], size=size)


def new_context(size=None):
    return Reply([(NEW_CONTEXT, {"notes": NOTES})], size=size)


def offers_new_context(request):
    return NEW_CONTEXT in [tool["name"] for tool in request.body["tools"]]


@pytest.fixture
def checkpointing(claude):
    """Nothing is allowed beyond the host's defaults, but the tests' own wait and what ctx adds."""
    claude.set_up(permissions={"allow": OWN_WAIT, "defaultMode": "default"})
    return claude


@pytest.mark.parametrize("flags", [["--no-plugin"], pytest.param([], marks=pytest.mark.smoke)], ids=["hooks", "module"])
@pytest.mark.quick
@pytest.mark.windows
def test_notes_are_written_unattended_and_come_back_after_auto_compaction(checkpointing, home, flags):
    home.git("init")
    checkpointing.install("--checkpoint", *flags)
    requests = checkpointing.ask(
        call(size=120_000), lambda asked: write(notes_file(asked)), call(size=150_000), call(size=168_000)
    )
    assert "created successfully" in requests[2].new_text
    assert notes_file(requests[3]) == notes_file(requests[1])
    [after] = checkpointing.api.after_compaction
    assert NOTES in after.text.partition("Your notes from before the compaction")[2]
    assert home.git("status", "--porcelain").stdout == ""


def test_the_permission_covers_the_notes_and_nothing_else(checkpointing, home):
    checkpointing.install("--checkpoint")
    elsewhere = [home.project / "notes.md", home.project / ".ctx/other.md", home.project / ".ctx.toml"]
    requests = checkpointing.ask(*map(write, elsewhere))
    assert all("haven't granted it yet" in request.new_text for request in requests[1:])
    assert not any(path.exists() for path in elsewhere)


@pytest.mark.parametrize("scope", ["user", "local"])
def test_notes_can_be_written_after_the_agent_changes_folder(checkpointing, home, scope):
    (home.project / "src").mkdir()
    checkpointing.install("--checkpoint", "--scope", scope)
    requests = checkpointing.ask(call("cd src"), call("pwd", size=120_000), lambda asked: write(notes_file(asked)))
    assert "project/src" in requests[2].new_text
    assert "created successfully" in requests[3].new_text


def test_the_model_can_ask_for_a_fresh_context_but_not_in_a_loop(claude, home):
    claude.install()
    home.configure("new_context", "true")
    requests = claude.open().ask(call(size=90_000), new_context(), new_context(), turns=2)
    assert offers_new_context(requests[0])
    fresh, refused = claude.api.after_compaction
    assert JUST_COMPACTED in fresh.text and "Carry on from your notes" in fresh.text
    assert NOTES in fresh.text.partition("Your notes from before the compaction")[2]
    assert fresh.notices == []
    assert "this context is still fresh" in refused.new_text
    assert len(claude.api.lane("compaction")) == 1


def test_a_fresh_context_is_offered_only_when_wanted_and_where_it_works(claude, home):
    claude.install()
    assert not offers_new_context(claude.open().ask()[0])
    home.configure("new_context", "true")
    assert not offers_new_context(claude.ask()[0])
