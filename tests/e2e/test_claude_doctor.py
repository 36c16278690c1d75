"""Doctor agrees with Claude Code about whether ctx's hooks run."""

import os

import pytest

from harness.claude import OPUS, call
from harness.home import CHECKOUT
from harness.notices import GUIDELINES, assert_true

SECRET = "hunter2-in-env"


def hooks_run(claude):
    return GUIDELINES in claude.ask()[0].text


def problems(home, *flags):
    return {name: found["message"] for name, found in home.complaints(*flags).items() if found["severity"] == "problem"}


def checked(home):
    (message,) = [finding["message"] for finding in home.findings("--live") if finding["id"] == "live"]
    return message


@pytest.mark.quick
@pytest.mark.windows
def test_a_dropped_file_is_reported_with_the_hosts_reason_and_no_secret(claude, home):
    claude.install()
    claude.set_up(tui="huge", env={"TOKEN": SECRET})
    assert not problems(home)
    assert "`tui`: Invalid value" in problems(home, "--live")["settings-ignored"]
    assert SECRET not in home.ctx("doctor", "--live", check=False)
    assert not hooks_run(claude)
    assert "1 conversation" in home.complaints()["hooks-not-running"]["message"]
    claude.set_up(tui="default")
    assert hooks_run(claude)
    assert "hooks-not-running" not in home.complaints()


def test_the_host_drops_a_file_for_every_key_that_ctx_says_it_does(claude, home):
    rows = (CHECKOUT / "src/host/claude/setting_types.txt").read_text().splitlines()
    rows = [row.split(": ") for row in rows if not row.startswith("#")]
    wrong = {key: "x" if kind == "number" else 7 for kind, keys in rows for key in keys.split() if "." not in key}
    claude.install()
    home.write(home.project / ".claude/settings.json", wrong)
    for flags in ([], ["--live"]):
        message = home.complaints(*flags)["settings-ignored"]["message"]
        assert [key for key in wrong if f"`{key}`" not in message] == []


@pytest.mark.parametrize("is_trusted", [True, False])
def test_asking_runs_no_hook_and_nothing_of_an_untrusted_project(claude, home, is_trusted):
    ran = home.root / "ran"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    claude.set_up(hooks=hooks)
    claude.install()
    claude.start_in(home.path / "clone", is_trusted)
    home.write(home.project / ".mcp.json", {"mcpServers": {"x": {"command": "touch", "args": [str(ran)]}}})
    helper = {} if is_trusted else {"apiKeyHelper": f"touch {ran}"}
    home.write(home.project / ".claude/settings.json", {"hooks": hooks, "enableAllProjectMcpServers": True} | helper)
    assert ("not trusted" in checked(home)) != is_trusted
    assert not ran.exists() and not claude.api.requests
    # The same files do run something in a conversation.
    claude.ask(check=False)
    assert ran.exists()


def test_local_settings_at_the_top_count_in_a_subfolder(claude, home):
    home.git("init")
    claude.install("--scope", "local")
    top = home.project / ".claude/settings.local.json"
    claude.start_in(home.project / "packages/app")
    assert hooks_run(claude) and not problems(home) and "runs ctx's hooks" in checked(home)
    home.write(top, top.read_text().replace("{", '{"disableAllHooks": true,', 1))
    assert not hooks_run(claude)
    assert list(problems(home)) == list(problems(home, "--live")) == ["hooks-disabled"]


def test_the_marketplace_plugins_hooks_are_seen(claude, home):
    claude.install_from_marketplace()
    assert "runs ctx's hooks" in checked(home) and not problems(home, "--live")


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"])
def test_a_mode_without_hooks_is_named(claude, home, variable):
    claude.install()
    home.env[variable] = "1"
    assert not hooks_run(claude)
    assert variable in home.complaints("--live")["hooks-disabled"]["fix"]


def test_an_install_in_a_terminal_ends_by_asking_the_host(claude, home):
    claude.set_up(tui="huge")
    terminal = home.open_terminal("sh", "-c", '"$0" install; sleep 60', os.environ["E2E_CTX"])
    terminal.wait_for("Customise")
    terminal.press("Enter")
    terminal.wait_for("Installed, but inactive")
    assert "`tui`: Invalid value" in terminal.screen() and "checked with Claude Code" in terminal.screen()


def test_an_old_host_is_not_called_checked(claude, home):
    claude.install()
    claude.use_version("2.1.200")
    assert "too old" in home.complaints("--live")["live-unavailable"]["message"]


@pytest.fixture
def policy(claude, home):
    """Gives the host and ctx an /etc with a policy in it, which nothing else on the machine sees."""
    overlay = f'mount -t overlay overlay -o "lowerdir={home.root}/etc:/etc" /etc'
    (home.root / "etc").mkdir()
    if home.run("unshare", "--mount", "sh", "-c", overlay, check=False).returncode:
        pytest.skip("this kernel gives no overlay mounts")
    claude.install("--no-plugin")
    home.prefix = ["unshare", "--mount", "sh", "-c", f'{overlay} && exec "$@"', "sh"]
    return lambda name, settings: home.write(home.root / "etc/claude-code" / name, settings)


@pytest.mark.parametrize("key", ["disableAllHooks", "allowManagedHooksOnly", "strictPluginOnlyCustomization"])
def test_a_policy_in_a_drop_in_file_stops_the_hooks(claude, home, policy, key):
    policy("managed-settings.d/10-hooks.json", {key: True})
    assert not hooks_run(claude)
    assert key in problems(home)["hooks-disabled"] and key in problems(home, "--live")["hooks-disabled"]


def test_the_last_drop_in_file_sets_the_window(claude, policy):
    for name, tokens in (("", 600_000), (".d/10", 300_000), (".d/20", 200_000)):
        policy(f"managed-settings{name}.json", {"autoCompactWindow": tokens})
    flags = ["--settings", '{"autoCompactWindow": 500000}']
    requests = claude.ask(call(), call(size=166_000), call(size=168_000), model=OPUS, flags=flags)
    assert_true(requests[2], 167_000)
    assert [request.lane for request in claude.api.requests] == ["main"] * 3 + ["compaction", "main"]
