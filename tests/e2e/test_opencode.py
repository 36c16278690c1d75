"""What is particular to OpenCode."""

import pytest

from harness.api import Reply
from harness.notices import GUIDELINES, JUST_COMPACTED, assert_silent, assert_true
from harness.opencode import LIMIT, OWN_FILE, call


@pytest.mark.parametrize("is_installed", [False, True])
def test_nothing_of_claude_codes_install_leaks_in(opencode, claude, home, is_installed):
    claude.install()
    claude.ask(Reply(size=150_000))
    if is_installed:
        opencode.install()
    status = f"'{home.binary}' status --format 'On {{host}}' 2>&1; '{home.binary}' report 2>&1"
    first, _, last = opencode.ask(call(), call(status))
    assert "skills/ctx" not in first.text and "ctx's settings" not in first.text
    assert "claude" not in last.new_text.lower() and ("On opencode" in last.new_text) == is_installed
    assert ("a form that ctx does not read" in last.new_text) == is_installed


def test_without_its_experimental_hook_the_plugin_is_silent_and_doctor_says_so(opencode, home):
    opencode.install()
    plugin = home.path / OWN_FILE
    text = plugin.read_text()
    plugin.write_text(text.replace('"experimental.chat.messages.transform"', '"a.hook.that.is.gone"'))
    assert_silent(opencode.ask(call(size=60_000)))
    assert "plugin-unheard" in home.complaints()
    plugin.write_text(text)
    assert_true(opencode.ask(call(size=60_000))[-1], LIMIT)
    assert not home.complaints()


def test_a_compaction_that_keeps_the_last_turns_does_not_keep_their_size(opencode, home):
    opencode.install()
    home.configure("notices.cadence", "every")
    opencode.set_up(compaction={"tail_turns": 1})
    opencode.ask(call(size=60_000))
    assert "[context" not in opencode.output.stdout + opencode.output.stderr
    opencode.ask(call(size=LIMIT), call(), resume=True)
    first, second = opencode.api.after_compaction
    assert "reply_" in first.text, "the host kept no turn"
    assert JUST_COMPACTED in first.new_text and GUIDELINES in first.new_text and first.notices == []
    assert_true(second, LIMIT)
