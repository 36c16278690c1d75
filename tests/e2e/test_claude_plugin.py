"""The plugin's skills, output style and transcript."""

import re

import pytest

from harness.api import Reply
from harness.claude import SONNET_LIMIT, bash, call
from harness.notices import assert_true

STYLE = "Open with the answer"
CODING_INSTRUCTIONS = "# Doing tasks"


@pytest.fixture(params=["folder", "marketplace"])
def with_skills(request, claude, home):
    """The plugin, with ctx not on PATH and no permissions granted."""
    claude.set_up(permissions={"defaultMode": "default"})
    home.take_ctx_off_the_path()
    if request.param == "folder":
        claude.install()
    else:
        claude.install_from_marketplace()
    return claude


def test_skills_cost_nothing_until_used_and_those_that_only_show_cost_no_turn(with_skills):
    [idle] = with_skills.ask(Reply(size=83_500))
    assert not re.search(r"ctx:(status|report|doctor|config|setup|handoff)", idle.text)
    for skill, output in [("status", "84k of 167k tokens"), ("report", "Spend: "), ("doctor", "last ran")]:
        assert with_skills.ask(prompt=f"/ctx:{skill}", flags=["--continue"]) == []
        assert output in with_skills.output.stdout
    [request] = with_skills.ask(prompt="/ctx:config", flags=["--continue"])
    assert "notices.cadence" in request.new_text


def test_without_the_module_the_model_shows_ctxs_output(claude, home):
    claude.install()
    home.write(".claude/skills/ctx/hooks/register.ts", "export const register = () => {};")
    claude.ask(Reply(size=83_500))
    for skill, output in [("status", "84k of 167k tokens"), ("report", "Spend: "), ("doctor", "last ran")]:
        [request] = claude.ask(prompt=f"/ctx:{skill}", flags=["--continue"])
        assert output in request.new_text


@pytest.mark.parametrize("with_binary", [True, False])
def test_setup_is_listed_only_while_the_program_is_missing(claude, with_binary):
    claude.install_from_marketplace(with_binary)
    terminal = claude.open().terminal
    terminal.press("-l", "/ctx:s")
    terminal.wait_for("Show how much context")
    terminal.wait_until(lambda: ("Download, verify" in terminal.screen()) != with_binary, "the right list")


def test_config_change_cycles_the_effort_mode_without_asking_for_approval(with_skills, home):
    def follow_the_skill(request):
        return Reply([bash(re.search(r"`(sh [^`]* effort --next [^`]*)`", request.new_text)[1])])

    _, after = with_skills.ask(follow_the_skill, prompt="/ctx:config change")
    assert "adaptive" in after.new_text
    assert "adaptive" in home.ctx("effort", "--session", home.status()["session_id"])


def test_notices_carry_on_when_the_module_throws(claude, home):
    claude.install()
    home.write(".claude/skills/ctx/hooks/register.ts", "throw new Error('broken'); export const register = () => {};")
    assert_true(claude.ask(call(size=60_000))[1], SONNET_LIMIT)


def test_the_concise_style_reaches_the_request_only_while_it_is_on(claude):
    for flags, is_on in [([], False), (["--concise"], True), (["--concise=false"], False)]:
        claude.install(*flags)
        [request] = claude.ask()
        assert (STYLE in request.text) == is_on
        assert CODING_INSTRUCTIONS in request.text


def test_the_clearer_transcript_changes_the_screen_and_not_the_requests(claude, home):
    def read(name):
        return "Read", {"file_path": str(home.project / name)}

    for name in ("alpha.txt", "beta.txt"):
        home.write(home.project / name, "text")
    answer = "".join(f"## Part {number}\n\nSome text.\n\n" for number in range(4))
    claude.install("--clear-transcript")
    conversation = claude.open()
    conversation.ask(Reply([read("alpha.txt"), read("beta.txt"), read("gone.txt")]), Reply(text=answer))
    conversation.terminal.wait_for("▍")
    lines = [line.strip() for line in conversation.terminal.screen().splitlines()]
    assert "Read alpha.txt, beta.txt" in lines and "Failed: Read gone.txt" in lines

    home.configure("clear_transcript", "false")
    [request] = conversation.ask()
    assert answer in request.text and "▍" not in request.text
    conversation.terminal.wait_until(lambda: "▍" not in conversation.terminal.screen(), "the host's own drawing")
    assert "alpha.txt, beta.txt" not in conversation.terminal.screen()
