"""Uninstall leaves Claude Code as it was."""

import json

import pytest

from harness.claude import OPUS, OWN_LINE, call
from harness.notices import assert_silent


@pytest.mark.quick
@pytest.mark.windows
def test_uninstall_gives_back_the_same_bytes_and_nothing_more_arrives(claude, home):
    settings = claude.read_settings() | {"statusLine": OWN_LINE}
    original = b"\xef\xbb\xbf" + json.dumps(settings, indent="\t").replace("\n", "\r\n").encode()
    claude.settings.write_bytes(original)
    claude.install("--checkpoint", "--concise", "--no-token-reminder")
    assert claude.ask(call())[1].notice

    home.ctx("uninstall", "--yes")
    assert claude.settings.read_bytes() == original
    assert not (home.path / ".claude/skills/ctx").exists()
    assert_silent(claude.ask(call(size=90_000)))


def test_uninstall_keeps_what_the_host_wrote_in_the_meantime(claude, home):
    claude.set_up(statusLine=OWN_LINE)
    original = claude.read_settings()
    claude.install()
    conversation = claude.open()
    conversation.switch_model(OPUS, shown_as="Opus 5.6")
    conversation.terminal.wait_until(lambda: "model" in claude.read_settings(), "the host to save the model")
    model = claude.read_settings()["model"]

    home.ctx("uninstall", "--yes")
    assert claude.read_settings() == original | {"model": model}


def test_doctor_has_no_complaint_after_a_real_conversation(claude, home):
    claude.install("--no-token-reminder")
    conversation = claude.open()
    conversation.ask(call())
    conversation.terminal.wait_for("12%")
    assert home.complaints() == {}
