import os
import socket
import subprocess
import sys
from collections import Counter
from dataclasses import asdict

import pytest

pytest.register_assert_rewrite("harness")

from harness.claude import Claude  # noqa: E402
from harness.cline import Cline  # noqa: E402
from harness.codex import Codex  # noqa: E402
from harness.copilot import Copilot  # noqa: E402
from harness.differential import Tally, Totals  # noqa: E402
from harness.gemini import Gemini  # noqa: E402
from harness.home import Home  # noqa: E402
from harness.opencode import Kilo, OpenCode, OpenCode2  # noqa: E402
from harness.pi import Pi  # noqa: E402
from harness.system import IS_WINDOWS  # noqa: E402

# Each host's fixture, and the variable in which scripts/e2e gives its program on the systems where it is run.
HOSTS = {
    "codex": "E2E_CODEX",
    "copilot": "E2E_COPILOT",
    "opencode2": "E2E_OPENCODE_2",
    "kilo": "E2E_KILO",
    "pi": "E2E_PI",
    "cline": "E2E_CLINE",
}
NOT_UNDER_WINE = {
    "codex": "Codex stops at its start under Wine, with a lock violation",
    "copilot": "Copilot CLI needs PssCaptureSnapshot, which Wine lacks",
}
NOT_MARKED = (
    "not marked `windows`: it needs a terminal (Claude Code's needs ReadConsoleInputExW, which Wine lacks)"
    " or Unix programs, or it checks what is the same on every system"
)
left_out = pytest.StashKey[Counter]()


def reason_to_leave_out(item):
    # A test names its host as a fixture, or as a parameter.
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    for name, variable in HOSTS.items():
        if variable not in os.environ and name in [*item.fixturenames, *parameters]:
            return IS_WINDOWS and NOT_UNDER_WINE.get(name) or "its host is run only on Linux"
    mark = item.get_closest_marker("windows")
    if IS_WINDOWS and not mark:
        return NOT_MARKED
    if not IS_WINDOWS and mark and mark.kwargs.get("only"):
        return "only for Windows: run them with --windows"
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    reasons = {item: reason for item in items if (reason := reason_to_leave_out(item))}
    items[:] = [item for item in items if item not in reasons]
    config.hook.pytest_deselected(items=list(reasons))
    config.stash[left_out] = Counter(reasons.values())
    if hasattr(config, "workeroutput"):
        config.workeroutput["left_out"] = dict(config.stash[left_out])


def pytest_testnodedown(node):
    # Only the workers collect.
    node.config.stash[left_out] = Counter(getattr(node, "workeroutput", {}).get("left_out"))


def pytest_terminal_summary(terminalreporter, config):
    for reason, count in config.stash.get(left_out, Counter()).most_common():
        terminalreporter.write_line(f"{count} deselected: {reason}")


def pytest_sessionstart(session):
    is_linux = sys.platform == "linux"
    if "E2E_CTX" not in os.environ or is_linux and [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("these tests start real agents: run them with scripts/e2e, which isolates them", returncode=2)
    if hasattr(session.config, "workerinput"):
        return
    # Each worker sees only some of a test's setups, so the main process adds them up.
    session.config.pluginmanager.register(Totals())
    if is_linux:
        # Tests make folders for system settings here. Only this run sees the mount.
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/srv"], check=True)


@pytest.fixture
def tally(record_property):
    """Counts one setup of a differential test, for `Totals` to judge with the others."""
    tally = Tally()
    yield tally
    record_property("tally", asdict(tally))


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    yield home
    home.close()


def host_fixture(host_class):
    @pytest.fixture
    def fixture(home):
        """The host without ctx."""
        host = host_class(home)
        yield host
        host.api.close()

    return fixture


claude, codex, gemini, copilot, opencode = map(host_fixture, [Claude, Codex, Gemini, Copilot, OpenCode])
opencode2, kilo, pi, cline = map(host_fixture, [OpenCode2, Kilo, Pi, Cline])


@pytest.fixture(params=["hooks", "module"])
def installed(request, claude):
    """Claude Code with ctx: once with the hooks alone, and once with the plugin's module too."""
    claude.install(*(["--no-plugin"] if request.param == "hooks" else []))
    return claude
