"""What holds for both Copilot CLI and OpenCode."""

import json

import pytest

from harness import copilot as copilots
from harness import opencode as opencodes
from harness.api import Reply
from harness.chat import assert_each_extends_the_last
from harness.notices import GUIDELINES, JUST_COMPACTED, assert_silent, assert_true, notes_file


@pytest.fixture(params=["copilot", "opencode"])
def name(request):
    return request.param


@pytest.fixture
def its(name):
    """The host's own calls and figures."""
    return {"copilot": copilots, "opencode": opencodes}[name]


@pytest.fixture
def host(name, home, request):
    host = request.getfixturevalue(name)
    host.install()
    home.configure("notices.cadence", "every")
    return host


def test_notices_are_true_and_stay_in_place_across_a_resume(host, its, home, name):
    calls = its.call(size=60_000), its.call(), its.call("seq 2000", "seq 3000"), its.call("seq 90000")
    first = host.ask(*calls, Reply(size=100_000))
    assert first[0].text.count(GUIDELINES) == 1 and first[0].notices == []
    for request in first[1:]:
        assert_true(request, its.LIMIT)
    status = home.status()
    assert (status["host"], status["limit"], status["tool_calls"]) == (name, its.LIMIT, 5)
    assert status["tokens"] == pytest.approx(100_060, abs=100)

    second = host.ask(its.failing_call(size=110_000), its.call(), resume=True)
    assert second[0].notice.is_full and second[-1].text.count(GUIDELINES) == 1
    for request in second:
        assert_true(request, its.LIMIT)
    assert_each_extends_the_last(first + second)
    assert not home.complaints()


@pytest.mark.quick
@pytest.mark.windows
def test_notes_and_guidelines_come_back_after_a_compaction(host, its, home):
    host.install("--checkpoint")

    def save(request):
        return its.write(notes_file(request), "NEXT: the blue wire")

    host.ask(
        its.call(size=its.LIMIT * 3 // 4),
        save,
        its.call(size=its.LIMIT + 500),
        its.await_compaction(),
        *(its.call() for _ in range(3)),
    )
    after = host.api.after_compaction
    assert [after[-1].text.count(text) for text in (JUST_COMPACTED, GUIDELINES, "NEXT: the blue wire")] == [1, 1, 1]
    assert_true(after[-1], its.LIMIT)


def test_a_subagent_and_its_parent_each_get_their_own_figure(host, its, home):
    seen = []

    def look(_):
        seen.extend(json.loads(home.ctx("sessions", "--json"))["sessions"])
        return Reply()

    status = "ctx status --format 'At {used_percentage}%'"
    host.api.script(its.call(size=40_000), its.call("sleep 0.3"), look, lane="subagent")
    parent = host.ask(its.delegate(size=its.LIMIT * 3 // 4), its.call(f"sleep 0.3; {status}"))
    child = host.api.lane("subagent")
    assert child[0].notices == [] and GUIDELINES not in child[-1].text
    for request in child[1:] + parent[1:]:
        assert_true(request, its.LIMIT)
    assert "At 75%" in parent[-1].new_text
    [[running]] = [session["running_subagents"] for session in seen]
    assert running["name"].startswith("general") and running["tokens"] == pytest.approx(40_000, abs=1000)
    assert [session["running_subagents"] for session in json.loads(home.ctx("sessions", "--json"))["sessions"]] == [[]]


@pytest.mark.parametrize("script", [None, "kill -SEGV $$", "echo '{ broken'; exit 2", "exec sleep 600"])
def test_a_broken_binary_blocks_nothing(host, its, home, script):
    home.binary.unlink()
    if script:
        home.write(home.binary, f"#!/bin/sh\n{script}\n").chmod(0o755)
    requests = host.ask(its.call("echo it ran"))
    assert len(requests) == 2 and "it ran\n" in requests[1].new_text
    assert_silent(requests)


def test_uninstall_leaves_nothing(host, its, home):
    host.ask(its.call())
    home.ctx("uninstall", "--yes", "--purge")
    assert not (home.path / its.OWN_FILE).parent.exists()
    assert not [path for path in home.path.rglob("ctx*") if "node_modules" not in path.parts]
    assert_silent(host.ask(its.call(size=60_000)))
