import os
import socket

import pytest

pytest.register_assert_rewrite("harness")

from harness.claude import Claude  # noqa: E402
from harness.codex import Codex  # noqa: E402
from harness.copilot import Copilot  # noqa: E402
from harness.differential import Tally  # noqa: E402
from harness.gemini import Gemini  # noqa: E402
from harness.home import Home  # noqa: E402
from harness.opencode import OpenCode  # noqa: E402


def pytest_sessionstart():
    if "E2E_CTX" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("these tests start real agents: run them with scripts/e2e, which isolates them", returncode=2)


@pytest.fixture(scope="module")
def tally(request):
    """Counts the setups of one differential test, and judges them as a whole."""
    tally = Tally()
    yield tally
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\n{request.module.__name__}: {tally}")
    tally.check()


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


@pytest.fixture(params=["hooks", "module"])
def installed(request, claude):
    """Claude Code with ctx: once with the hooks alone, and once with the plugin's module too."""
    claude.install(*(["--no-plugin"] if request.param == "hooks" else []))
    return claude
