"""Several terminals and a script in one folder."""

import re
import threading

import pytest

from harness import gemini as gm
from harness.api import Reply
from harness.claude import call
from harness.night import hand_over_file, write


def hand_over(claude, conversation, notes):
    """Returns the name of the notes."""
    claude.api.script(lambda request: write(hand_over_file(request), notes))
    conversation.submit("/ctx:handoff", until="Stop")
    return re.search(r"hand-over notes to /.*?/(\w+)\.md", claude.api.last.text)[1]


def handed_over(request):
    return request.text.partition("Hand-over: ")[2]


@pytest.mark.quick
def test_each_terminal_gets_its_own_hand_over_and_scripts_get_none(claude, codex, home):
    claude.install()
    codex.install()
    first, second = claude.open(), claude.open()
    hand_over(claude, first, "Port the parser")
    name = hand_over(claude, second, "Fix the login")
    assert not handed_over(claude.ask()[0]) and not handed_over(codex.ask()[0])

    first.clear()
    assert "Port the parser" in handed_over(first.ask()[0]) and "Fix the login" not in claude.api.last.text
    first.clear()
    assert not handed_over(first.ask()[0])
    first.terminal.wait_for(name)
    second.clear()
    assert "Fix the login" in handed_over(second.ask()[0])


def test_a_hand_over_outlasts_a_prompt_that_is_taken_back_and_a_restart(claude, home):
    taken_back = threading.Event()

    def hold(_):
        taken_back.wait(60)
        return Reply()

    claude.install()
    conversation = claude.open()
    terminal = conversation.terminal
    hand_over(claude, conversation, "Port the parser")
    conversation.clear()
    claude.api.script(hold)
    terminal.submit("Cary on.")
    terminal.wait_for("handed over the notes")
    terminal.press("Escape")
    terminal.wait_until(lambda: "esc to interrupt" not in terminal.screen(), "the interruption")
    taken_back.set()
    terminal.press("C-u")
    assert "Port the parser" in handed_over(conversation.ask()[-1])

    name = hand_over(claude, conversation, "Write the docs")
    assert "Write the docs" in handed_over(claude.ask(prompt=f"Carry on from {name}.")[0])


def test_a_countdown_follows_tools_only_where_nobody_can_type(installed):
    [_, headless] = installed.ask(call(size=60_000))
    assert "tool calls remaining]" in headless.new_text
    conversation = installed.open()
    [_, attended] = conversation.ask(call(size=60_000))
    assert "[context: 36% used (small)]" in attended.new_text
    assert "tool calls remaining" in conversation.ask()[0].new_text


def test_geminis_model_recalls_its_own_conversation_and_not_the_newest(gemini, home):
    gemini.install()
    terminal = home.open_terminal("gemini", "--model", gm.MODEL, "--yolo")
    terminal.wait_for("Type your message")
    gemini.ask_in(terminal, Reply(text="The port is 1111. "))
    other = f"env -u GEMINI_CLI gemini --model {gm.MODEL} -p 'The port is 2222.' >/dev/null 2>&1"
    gemini.api.script(gm.call(f"{other}; ctx recall port"), Reply())
    terminal.submit("Look it up.")
    terminal.wait_until(lambda: "[ctx recall" in gemini.api.last.new_text, "the search")
    assert "1111" in gemini.api.last.new_text and "2222" not in gemini.api.last.new_text
