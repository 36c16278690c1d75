"""What the model is told in Claude Code."""

import json
import re
from itertools import pairwise

import pytest

from harness.api import Reply
from harness.claude import OPUS, OPUS_LIMIT, SONNET, SONNET_LIMIT, bash, call, delegate, quick_call
from harness.notices import GUIDELINES, JUST_COMPACTED, assert_silent, assert_true, assert_true_or_tokens, error


def test_the_first_request_has_the_guidelines_and_no_figure(installed):
    [first] = installed.ask()
    assert first.text.count(GUIDELINES) == 1
    assert first.notices == []


@pytest.mark.parametrize(("model", "limit"), [(SONNET, SONNET_LIMIT), (OPUS, OPUS_LIMIT)])
def test_every_notice_is_within_a_point_of_the_truth(installed, home, model, limit):
    home.configure("notices.cadence", "every")
    lines = [10, 3000, 1, 5000, 800, 4000, 4000, 20, 2500, 100, 5500, 1200]
    requests = installed.ask(call(), *(quick_call(f"seq {count}") for count in lines), model=model)
    for request in requests[1:]:
        assert_true(request, limit)
    print("errors in points:", [round(error(request, limit), 2) for request in requests[1:]])


def test_a_batch_gets_one_brief_notice(installed):
    batch = call(size=60_000)
    batch.tools += [bash("seq 1000"), bash("seq 2000")]
    _, after = installed.ask(batch)
    assert re.fullmatch(r"\[context: \d+% used \(small\) \| ~\d+ tool calls remaining\]", after.notice.text)
    assert_true(after, SONNET_LIMIT)


def test_a_failed_tool_gets_a_notice(installed):
    _, after = installed.ask(call("exit 3", size=90_000))
    assert "Exit code 3" in after.new_text
    assert_true(after, SONNET_LIMIT)


def test_a_prompt_gets_the_full_notice(installed):
    conversation = installed.open()
    conversation.ask(Reply(size=30_000))
    [second] = conversation.ask(Reply(size=46_700))
    [third] = conversation.ask()
    for request in (second, third):
        assert request.notice.is_full
        assert_true(request, SONNET_LIMIT)
    assert "+10.0% last turn" in third.notice.text


@pytest.mark.parametrize("model", [SONNET, OPUS])
def test_earlier_messages_are_never_altered(installed, home, model):
    def cached_form(message):
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return message["role"], [{key: block[key] for key in block if key != "cache_control"} for block in blocks]

    home.configure("notices.cadence", "every")
    requests = installed.ask(call(), call(), model=model) + installed.ask(call(), model=model, flags=["--continue"])
    assert all(request.notices for request in requests[1:])
    for before, after in pairwise(requests):
        kept = after.messages[: len(before.messages)]
        assert list(map(cached_form, kept)) == list(map(cached_form, before.messages))


@pytest.mark.quick
@pytest.mark.windows
def test_auto_compaction_brings_the_guidelines_back_and_leaves_no_stale_figure(installed):
    installed.ask(call(size=150_000), call(size=168_000), call())
    first, second = installed.api.after_compaction
    assert first.text.count(GUIDELINES) == 1 and JUST_COMPACTED in first.text
    assert not re.search(r"\[context: \d", first.text)
    assert_true(second, SONNET_LIMIT)


@pytest.mark.quick
@pytest.mark.windows
def test_a_subagent_gets_its_own_figure_and_leaves_the_parents_alone(installed, home):
    installed.api.script(call(size=33_400), call(size=90_000), lane="subagent")
    parent = installed.ask(call(size=100_000), delegate(size=125_000))
    for request in [*installed.api.lane("subagent")[1:], *parent[1:]]:
        assert_true(request, SONNET_LIMIT)
    status = home.status()
    assert (status["used_percentage"], [agent["used_percentage"] for agent in status["subagents"]]) == (75, [54])


def test_a_background_subagent_and_its_parent_each_get_their_own_figure(installed, home):
    home.configure("notices.cadence", "every")
    done = home.root / "done"
    installed.api.script(call(size=33_400), call(f"touch {done}"), lane="subagent")
    wait = call(f"until [ -e {done} ]; do sleep 0.05; done", size=125_000)
    conversation = installed.open()
    parent = conversation.ask(call(size=100_000), delegate(run_in_background=True), wait)
    conversation.terminal.wait_until(lambda: len(installed.api.lane("subagent")) == 3, "the subagent to finish")
    for request in [*installed.api.lane("subagent")[1:], *parent[1:4]]:
        assert request.notices
        assert all(abs(it.percent - 100 * request.tokens / SONNET_LIMIT) <= 1 for it in request.notices), request


def test_a_subagent_on_another_model_is_measured_against_that_models_limit(installed):
    installed.api.script(call(size=100_000), lane="subagent")
    installed.ask(call(size=60_000), delegate(model="opus"))
    assert_true(installed.api.lane("subagent")[1], OPUS_LIMIT)


def test_with_no_transcript_only_the_module_gives_a_figure(claude):
    flags = ["--no-session-persistence"]
    claude.install("--no-plugin")
    first, after = claude.ask(Reply([bash("true")], size=80_000), flags=flags)
    assert GUIDELINES in first.text and after.notices == []
    claude.install()
    _, after = claude.ask(Reply([bash("true")], size=80_000), flags=flags)
    assert_true(after, SONNET_LIMIT)


def test_a_whole_window_of_work_costs_under_6000_bytes(installed, home):
    home.write(home.project / "output", "A line of a tool's output.\n" * 88)
    requests = installed.ask(*[quick_call("cat output")] * 160)
    assert len(requests) == 161 and 0.95 < requests[-1].tokens / SONNET_LIMIT < 1
    wrapped = r"<system-reminder>\n\w+(?::\w+)? hook additional context: .*?</system-reminder>"
    injected = re.findall(wrapped, requests[-1].text, re.DOTALL)
    size = len("".join(injected).encode())
    print(f"{len(injected)} injections, {size} bytes with the host's wrapping")
    assert GUIDELINES in injected[0] and len(injected) > 15
    assert size <= 6000
    for request in requests:
        if request.notices:
            assert_true(request, SONNET_LIMIT)


def test_the_padded_token_reminder_can_be_turned_off(claude):
    claude.install()
    assert "<total_tokens>" in claude.ask(call())[-1].text
    claude.install("--no-token-reminder")
    _, after = claude.ask(call())
    assert "<total_tokens>" not in after.text and after.notice


def test_cost_is_told_in_a_headless_run(claude, home):
    claude.install()
    home.configure("providers.cost.session_budget", "2")
    home.configure("providers.cost.enabled", "true")
    _, after = claude.ask(call(size=150_000))
    # 149,000 tokens read from the cache at $0.30 a million, and half a cent for the rest.
    assert "[cost: $0.05 of $2.00 (2%)" in after.new_text


def test_ctx_disable_silences_one_run(installed, home):
    home.env["CTX_DISABLE"] = "1"
    assert_silent(installed.ask(call(size=90_000)))
    del home.env["CTX_DISABLE"]
    assert installed.ask(call(size=90_000))[1].notice


def test_a_project_can_turn_notices_off(installed, home):
    home.ctx("config", "set", "notices.cadence", "off", "--project")
    assert_silent(installed.ask(call(size=90_000)))


def test_the_report_has_each_response_as_the_api_billed_it(claude, home):
    claude.install()
    requests = claude.ask(call("seq 2000"), call(size=168_000), call())
    steps = json.loads(home.ctx("report", "--json"))["steps"]
    assert [step["tokens"] for step in steps] == [request.billed for request in requests]


def test_status_run_by_the_agent_is_its_own_conversation(claude):
    claude.install()
    session = "11111111-2222-4333-8444-555555555555"
    # In another folder there is no newest conversation to fall back on.
    status = call("cd / && ctx status --format 'I am {session_id} at {used_percentage}%'")
    requests = claude.ask(call(size=83_500), status, flags=["--session-id", session])
    assert f"I am {session} at 50%" in requests[-1].new_text


@pytest.mark.parametrize("version", ["2.1.120", "2.1.200"])
def test_an_older_host_gets_a_true_percentage_or_tokens_alone(claude, version):
    claude.use_version(version)
    claude.install()
    first, *later = claude.ask(call(size=60_000), call(size=160_000), call(size=168_000))
    assert first.text.count(GUIDELINES) == 1
    for request in later[:2]:
        assert_true_or_tokens(request, SONNET_LIMIT)
    assert JUST_COMPACTED in claude.api.after_compaction[0].text
    assert claude.output.stderr == ""


@pytest.mark.parametrize("version", ["2.1.120", "2.1.200"])
def test_an_older_host_on_a_terminal_gets_a_percentage_from_the_status_line(claude, version):
    claude.use_version(version)
    claude.install()
    conversation = claude.open()
    conversation.ask(Reply(size=83_500))
    # 2.1.120 may write its first reply before the prompt, which then looks like an addition of one point.
    conversation.terminal.wait_for("50%", "51%")
    first, *_ = conversation.ask(call(size=165_000), call(size=168_000))
    assert_true(first, SONNET_LIMIT)
    assert len(claude.api.after_compaction) == 1
