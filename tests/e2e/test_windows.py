"""Windows' own cases: the host's choice of shell, PowerShell's permissions, and a running program's update."""

import functools
import http.server
import json
import os
import re
import threading

import pytest

from harness import claude as claudes
from harness import gemini as geminis
from harness import opencode as opencodes
from harness.api import Reply
from harness.claude import SONNET_LIMIT, bash, call, quick_call
from harness.home import CHECKOUT, succeeded
from harness.night import hand_over_file, recall_command, with_default_permissions, write
from harness.notices import GUIDELINES, assert_silent, assert_true
from harness.system import run_here, spell

pytestmark = pytest.mark.windows(only=True)

HOSTS = {"claude": claudes, "gemini": geminis, "opencode": opencodes}
PROGRAM = '"$HOME/.local/bin/ctx.exe"'
# The hook and the status line that 0.2.0 wrote for the shell that it predicted.
FORMER_ENTRIES = {
    "bash": ({"command": f"{PROGRAM} hook claude 2>/dev/null || true"}, f"{PROGRAM} statusline 2>/dev/null || true"),
    "powershell": (
        {"command": f"try {{ & {PROGRAM} hook claude 2>$null }} catch {{}}; exit 0", "shell": "powershell"},
        f"try {{ & {PROGRAM} statusline 2>$null }} catch {{}}; exit 0",
    ),
}


def assert_hooks_run(claude):
    """Uses no shell tool, so that it does not matter which shell the host has found."""
    read = Reply([("Read", {"file_path": spell(claude.settings)})], size=60_000)
    assert GUIDELINES in claude.ask(read, Reply(size=90_000))[0].text
    assert_true(claude.ask(flags=["--continue"])[0], SONNET_LIMIT)


def put_git(folder):
    """A stand-in for Git for Windows. The host only looks whether these files are there."""
    for name in ("cmd/git.exe", "bin/bash.exe"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).symlink_to(os.environ["E2E_NODE"])
    return spell(folder / "cmd")


@pytest.mark.smoke
def test_a_default_install_starts_no_shell_and_doctor_has_no_complaint(claude, home):
    claude.install("--no-token-reminder")
    [hook] = claude.read_settings()["hooks"]["Stop"][0]["hooks"]
    assert hook["command"].endswith("/ctx.exe") and hook["args"] == ["hook", "claude"]
    assert_hooks_run(claude)
    findings = {finding["id"]: finding for finding in home.findings("--live")}
    assert [finding for finding in findings.values() if finding["severity"] != "ok"] == []
    assert "it runs ctx's hooks" in findings["live"]["message"]
    assert "\\\\?\\" not in home.ctx("doctor")


@pytest.mark.parametrize("sees_git", ["ctx", "host"])
def test_hooks_run_when_only_one_of_ctx_and_the_host_finds_git(claude, home, sees_git):
    without_git = home.env["PATH"]
    with_git = f"{without_git};{put_git(home.path / 'AppData/Local/Programs/Git')}"
    home.env["PATH"] = with_git if sees_git == "ctx" else without_git
    # The check of the status line fails in the stand-in for bash, after everything has been written.
    home.ctx("install", "--yes", "--host", "claude", check=sees_git == "host")
    home.env["PATH"] = with_git if sees_git == "host" else without_git
    assert_hooks_run(claude)


def test_the_hosts_flags_are_read(claude):
    claude.install("--no-plugin")
    read = Reply([("Read", {"file_path": spell(claude.settings)})], size=40_000)
    assert_true(claude.ask(read, flags=["--autocompact", "100k"])[1], 67_000)


def test_hooks_in_a_file_that_a_team_shares_run_in_powershell(claude, home):
    claude.install("--scope", "project")
    assert "Zoë" not in (home.project / ".claude/settings.json").read_text()
    assert_hooks_run(claude)


@pytest.mark.parametrize("shell", FORMER_ENTRIES)
def test_the_entries_of_the_last_release_are_refreshed_and_removed(claude, home, shell):
    original = claude.read_settings()
    claude.install()
    installed = claude.read_settings()
    hook, line = FORMER_ENTRIES[shell]
    hooks = {event: [{"hooks": [{"type": "command", "timeout": 5} | hook]}] for event in installed["hooks"]}
    for command, outcome in [(["install", "--refresh"], installed), (["uninstall", "--yes"], original)]:
        claude.set_up(hooks=hooks, statusLine={"type": "command", "command": line})
        home.ctx(*command)
        assert claude.read_settings() == outcome


def test_the_slash_commands_need_no_git_bash_and_no_approval(claude, home):
    def change_the_effort(request):
        return Reply([bash(re.search(r"`([^`]* effort --next [^`]*)`", request.new_text)[1])])

    asked = with_default_permissions(claude)
    home.take_ctx_off_the_path()
    claude.install()
    shown, changed = claude.ask(change_the_effort, prompt="/ctx:config change")
    assert "notices.cadence" in shown.new_text and "adaptive" in changed.new_text

    request, _ = claude.ask(
        lambda request: write(hand_over_file(request), "Port the parser"), prompt="/ctx:handoff", flags=["--continue"]
    )
    name = re.search(r"(\w+)\.md", hand_over_file(request))[1]
    [next_one] = claude.ask(prompt=f"Carry on from {name}.")
    assert "Port the parser" in next_one.text.partition("Hand-over: ")[2]
    assert asked.read_text() == ""


def test_the_rule_lets_the_model_recall_in_powershell(claude, home):
    asked = with_default_permissions(claude)
    home.take_ctx_off_the_path()
    claude.install("--recall")
    steps = call("echo 'staging listens on 8443'"), call(size=168_000)
    *_, found = claude.ask(*steps, lambda request: quick_call(f"{recall_command(request)} staging"))
    assert "staging listens on 8443" in found.new_text and asked.read_text() == ""


@pytest.mark.parametrize("name", HOSTS)
def test_a_limit_is_obeyed_and_is_the_notices_100_percent(request, home, name):
    host, its = request.getfixturevalue(name), HOSTS[name]
    host.install()
    home.configure("notices.cadence", "every")
    home.ctx("limit", "120k", "--yes", "--host", name)
    ask = host.ask
    if name == "gemini":
        # It compacts only from a conversation's second prompt on.
        host.ask(its.call())
        ask = functools.partial(host.ask, resume=True)
    *_, near, _ = ask(its.call(size=118_000), its.call(size=122_000))
    assert_true(near, 120_000)
    assert [compaction.number > near.number for compaction in host.api.lane("compaction")][:1] == [True]
    home.ctx("limit", "--undo", "--yes")
    assert json.loads(home.ctx("limit", "--json", "--host", name))["agents"][0]["limit"] > 160_000


@pytest.fixture
def release(home):
    """Serves the binary under test as a release, to `ctx update`."""
    folder = home.root / "release"
    builds = [f"x86_64-pc-windows-{abi}={home.ctx_program}" for abi in ("gnu", "msvc")]
    succeeded(run_here(["sh", "scripts/package", "--archives-only", folder, *builds], CHECKOUT, os.environ, 300))
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever).start()
        home.env["CTX_RELEASE_URL"] = f"http://127.0.0.1:{server.server_port}"
        yield
        server.shutdown()


def test_an_update_within_a_conversation_and_then_a_purge(claude, gemini, opencode, home, release):
    def after_an_update(_):
        assert "Reinstalled" in home.run(home.binary, "update", "--force").stdout
        return call(size=90_000)

    hosts = claude, gemini, opencode
    originals = [host.settings.read_bytes() for host in hosts]
    home.ctx("install", "--yes")
    assert_true(claude.ask(call(size=40_000), after_an_update)[-1], SONNET_LIMIT)

    home.run(home.binary, "uninstall", "--yes", "--purge")
    assert [host.settings.read_bytes() for host in hosts] == originals
    assert not [path for path in home.path.rglob("ctx*") if "node_modules" not in path.parts]
    for host in hosts:
        assert_silent(host.ask())
