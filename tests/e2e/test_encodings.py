"""Doctor says that a host ignores a file exactly when it does."""

import pytest

from harness.api import Reply
from harness.notices import GUIDELINES

ENCODINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: f"\ufeff{text}".encode("utf-16-le"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "stray-byte": lambda text: b'{"description": "\xe9",' + text[1:].encode(),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_doctor_agrees_with_the_host(request, home, name, encoding):
    host = request.getfixturevalue(name)
    host.install()
    host.settings.write_bytes(ENCODINGS[encoding](host.settings.read_text()))
    if name == "gemini" and "settings-ignored" in home.complaints():
        with pytest.raises(AssertionError, match="not valid JSON"):
            host.ask(Reply())
    else:
        assert (GUIDELINES in host.ask(Reply())[0].text) == ("settings-ignored" not in home.complaints())


def test_claude_code_runs_what_ctx_installs_into_utf_16(claude):
    original = ENCODINGS["utf-16-le"](claude.settings.read_text())
    claude.settings.write_bytes(original)
    claude.install()
    assert GUIDELINES in claude.ask(Reply())[0].text
    claude.home.ctx("uninstall", "--yes")
    assert claude.settings.read_bytes() == original
