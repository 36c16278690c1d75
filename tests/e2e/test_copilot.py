"""What is particular to Copilot CLI."""

import json
import threading
from itertools import pairwise

from harness.api import Reply
from harness.copilot import LIMIT, OWN_FILE, await_compaction, call, delegate
from harness.notices import assert_true


def test_there_is_no_figure_while_it_compacts_in_the_background(copilot, home):
    copilot.install()
    home.configure("notices.cadence", "every")
    may_finish = threading.Event()
    respond = copilot.api.respond

    def respond_slowly(path, body):
        if copilot.api.lane_of(body) == "compaction":
            may_finish.wait(120)
        return respond(path, body)

    def release(_):
        may_finish.set()
        return await_compaction()

    copilot.api.respond = respond_slowly
    # A size that falls below the limit is stale all the same.
    requests = copilot.ask(call(size=150_000), call(size=185_000), call(size=140_000), release, call(), call())
    assert_true(requests[1], LIMIT)
    assert [request.notices for request in requests[2:5]] == [[], [], []]
    assert copilot.api.after_compaction == requests[4:]
    assert_true(requests[-1], LIMIT)


def test_its_own_summaries_keep_the_persons_words(copilot):
    copilot.install()
    copilot.ask(call(size=LIMIT + 500), await_compaction(), call(), prompt="Use the amber key.")
    *_, last = copilot.ask(call(size=LIMIT + 500), await_compaction(), call(), resume=True)
    assert len(copilot.api.lane("compaction")) == 2 and last.text.count("Use the amber key.") == 1


def test_report_and_recall_read_a_conversation_from_before_ctx(copilot, home):
    copilot.api.script(call("echo the other port is 1111", size=7000), Reply(size=7500), lane="subagent")
    calls = call("echo the port is $((8000 + 443))"), delegate(), call(size=LIMIT + 500), await_compaction(), call()
    copilot.ask(*calls, prompt="It's: a port hunt.")
    [listed] = json.loads(home.ctx("sessions", "--json"))["sessions"]
    assert (listed["title"], listed["limit"]) == ("It's: a port hunt.", LIMIT)
    report = json.loads(home.ctx("report", "--json"))
    assert report["compactions"] == 1 and sum(report["breakdown"].values()) >= LIMIT + 500
    assert [(agent["name"], agent["tokens"]) for agent in report["subagents"]] == [("general-purpose", 7500)]
    found = home.ctx("recall", "port", "--session", listed["session_id"][:4])
    assert "the port is 8443" in found and "1111" not in found


def test_a_status_line_is_chained_and_the_bar_is_not_the_running_total(copilot, home):
    line = {"type": "command", "command": r"""sed -n 's/.*"last_call_input_tokens":\([0-9]*\).*/my line at \1/p'"""}
    original = "// mine\n" + json.dumps({"statusLine": line}, indent=4)
    settings = home.write(copilot.folder / "settings.json", original)
    copilot.install()
    copilot.api.script(call(size=70_000), Reply(size=80_000))
    terminal = copilot.open()
    terminal.wait_for("my line at 80000")
    terminal.wait_until(lambda: "status line in Copilot CLI last ran" in home.ctx("doctor"), "a tick")
    assert home.status()["used_percentage"] == 50 and not home.complaints()
    terminal.close()

    copilot.install("--bar")
    copilot.api.script(call(size=70_000), Reply(size=80_000))
    terminal = copilot.open()
    terminal.wait_for("░ 50%")
    terminal.close()
    home.ctx("uninstall", "--yes")
    assert settings.read_text() == original


def test_doctor_knows_when_hooks_are_switched_off(copilot, home):
    copilot.install()
    assert not (copilot.folder / "settings.json").exists()
    home.env["COPILOT_ALLOW_ALL"] = "true"
    home.write(copilot.folder / "settings.json", {"disableAllHooks": True})
    assert copilot.ask(call(size=60_000))[-1].notices and not home.complaints()
    home.write(home.project / ".github/copilot/settings.json", {"disableAllHooks": True})
    assert "[context:" not in copilot.ask(call(size=60_000))[-1].text
    assert {"hooks-disabled", "hooks-not-running"} <= home.complaints().keys()
    home.write(home.project / ".github/copilot/settings.local.json", {"disableAllHooks": False})
    assert copilot.ask(call(size=60_000))[-1].notices and not home.complaints()


def test_quick_calls_get_true_notices_as_often_as_slow_ones(copilot, home):
    copilot.install()
    files = [home.write(home.project / f"{n}.txt", f"line {n} of a file\n" * 500) for n in range(24)]
    requests = copilot.ask(*(Reply([("view", {"path": str(file)})]) for file in files))
    told = [request for request in requests if request.notices]
    for request in told:
        assert_true(request, LIMIT)
    percents = [request.notice.percent for request in told] + [100 * requests[-1].tokens // LIMIT]
    assert percents[-1] > 55 and all(later - earlier <= 13 for earlier, later in pairwise(percents)), percents
    assert home.status()["tool_calls"] == len(files)


def test_the_form_of_hook_that_windows_gets_is_run(copilot, home):
    """Copilot CLI does not run under Wine, so the form is tried here."""
    copilot.install()
    file = json.loads((home.path / OWN_FILE).read_text())
    hook = {"type": "command", "exec": str(home.binary), "args": ["hook", "copilot"], "timeoutSec": 5}
    home.write(OWN_FILE, file | {"hooks": {event: [hook] for event in file["hooks"]}})
    assert_true(copilot.ask(call("sleep 0.3", size=90_000))[1], LIMIT)
