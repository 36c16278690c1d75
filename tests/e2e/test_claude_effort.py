"""Effort modes, as the API sees them."""

import pytest

from harness.api import Reply
from harness.claude import OPUS, call, effort_of

HIGH = ["--effort", "high"]


@pytest.fixture(autouse=True)
def notices_name_only_the_effort_in_force(claude, home):
    claude.install()
    home.configure("notices.cadence", "every")
    settings = claude.settings.read_bytes()
    yield
    assert claude.settings.read_bytes() == settings
    for request in claude.api.main:
        assert all(notice.effort in (None, effort_of(request)) for notice in request.notices), effort_of(request)


def efforts(requests):
    return [effort_of(request) for request in requests]


def test_effort_is_left_alone_by_default(claude):
    requests = claude.ask(call(size=130_000), flags=HIGH)
    assert efforts(requests) == ["high", "high"] and "effort" not in requests[1].notice.text


def test_adaptive_steps_down_at_the_thresholds_and_back_up_after_compaction(claude, home):
    home.configure("effort", "adaptive")
    sizes = [80_000, 85_000, 114_000, 118_000, 168_000, None]
    requests = claude.ask(*(call(size=size) for size in sizes), flags=HIGH)
    assert efforts(requests) == ["high", "high", "medium", "medium", "low", "high", "high"]
    assert "effort: adaptive" in requests[1].notice.text


def test_adaptive_never_goes_above_the_users_level(claude, home):
    home.configure("effort", "adaptive")
    assert efforts(claude.ask(call(size=90_000), flags=["--effort", "low"])) == ["low", "low"]


def test_on_the_default_model_a_change_waits_for_the_next_prompt(claude, home):
    home.configure("effort", "adaptive")
    conversation = claude.open(*HIGH, model=OPUS)
    assert efforts(conversation.ask(call(), call(size=190_000), call())) == ["high"] * 4
    assert efforts(conversation.ask(call(size=270_000), call())) == ["medium"] * 3
    assert efforts(conversation.ask(call())) == ["low"] * 2


def test_a_mode_holds_for_one_conversation_only(claude, home):
    session = "11111111-2222-4333-8444-555555555555"
    chosen, other = claude.open(*HIGH, "--session-id", session), claude.open(*HIGH)
    chosen.ask(Reply(size=30_000))
    home.ctx("effort", "adaptive", "--session", session)
    assert efforts(chosen.ask(call(size=130_000))) == ["high", "low"]
    assert efforts(other.ask(call(size=130_000))) == ["high", "high"]


def test_plan_mode_is_high_while_planning_and_low_while_executing(claude, home):
    home.configure("effort", "planMode")
    read = Reply([("Read", {"file_path": str(home.write(home.project / "a.txt", "a"))})])
    conversation = claude.open("--effort", "medium", "--permission-mode", "plan")
    assert efforts(conversation.ask(read)) == ["high", "high"]
    conversation.terminal.press("BTab")
    conversation.terminal.wait_until(lambda: "plan mode on" not in conversation.terminal.screen(), "another mode")
    assert efforts(conversation.ask(read)) == ["low", "low"]


def test_a_host_without_modules_says_that_it_cannot_change_effort(claude, home):
    claude.use_version("2.1.200")
    home.configure("effort", "adaptive")
    requests = claude.ask(call(size=130_000), flags=HIGH)
    assert efforts(requests) == ["high", "high"] and "effort" not in requests[1].notice.text
    assert "module-not-running" in home.complaints()
    answer = home.run("ctx", "effort", "adaptive", "--session", home.status()["session_id"], check=False)
    assert "module" in answer.stdout + answer.stderr
