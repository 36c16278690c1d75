"""`ctx limit` against the hosts: each compacts at the size that was asked for, or ctx had said why not."""

import json
import random

import pytest

from harness import claude as claudes
from harness import codex as codexes
from harness import copilot as copilots
from harness import gemini as geminis
from harness import opencode as opencodes
from harness.differential import BRACKET, seeds

CODEX_KEY = "model_auto_compact_token_limit"


def limit(home, host, *arguments):
    """Returns whether ctx says that it is done, and its words."""
    done = home.run(home.ctx_program, "limit", "--yes", "--host", host, *map(str, arguments), check=False)
    print(done.stdout, done.stderr)
    return done.returncode == 0, " ".join((done.stdout + done.stderr).split())


def shown(home, host):
    return json.loads(home.ctx("limit", "--json", "--host", host))["agents"][0]["limit"]


def around(size, call):
    return [call(size=round(size * share)) for share in (1 - BRACKET, 1 + BRACKET)]


def assert_compacts_at(size, api):
    """The scripted sizes `around` it have been reported. The host went on after the first, and not after the second."""
    [under, over] = [request for request in api.main if abs(request.billed / size - 1) < 2 * BRACKET][:2]
    assert under.billed < size < over.billed
    compactions = api.lane("compaction")
    assert compactions and compactions[0].number > over.number


def files(home):
    settings = ("settings.json", "settings.local.json", "config.toml", "opencode.json", "providers.json")
    return {path: path.read_bytes() for name in settings for path in home.path.rglob(name)}


def check(home, host, size, scope, rival):
    """Sets the limit. Returns where ctx then says that the host compacts."""
    before = files(home)
    is_done, words = limit(home, host, size, "--scope", scope)
    assert is_done == (rival is None), words
    if rival:
        assert rival in words and files(home) == before
    assert (shown(home, host) == size) == is_done
    return shown(home, host), words


@pytest.mark.parametrize("seed", seeds(7))
def test_claude(claude, home, seed):
    chance = random.Random(seed)
    size, scope = chance.randrange(70, 600) * 1000, chance.choice(["user", "project", "local"])
    claude.set_up(model=claudes.OPUS)
    rival = None
    match seed % 7:
        case 1:
            home.env[rival := "CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "700000"
        case 2:
            claude.set_up(modelSettings={claudes.OPUS: {"autoCompactWindow": 700_000}})
            scope, rival = "user", "modelSettings"
        case 3:
            home.write(home.project / ".claude/settings.local.json", {"autoCompactWindow": 700_000})
            scope, rival = chance.choice(["user", "project"]), "settings.local.json"
        case 4:
            claude.set_up(env={"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, autoCompactWindow=700_000)
        case 5:
            claude.set_up(modelSettings={claudes.OPUS: {"autoCompactWindow": "auto"}})
            scope = "local"
        case 6:
            home.env[rival := "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = "50"
    before = files(home)
    claimed, words = check(home, "claude", size, scope, rival)
    assert rival or "ctx has checked that with it" in words
    assert not claude.api.requests, "ctx called the model"
    claude.ask(claudes.quick_call(), *around(claimed, claudes.call), model=None)
    assert_compacts_at(claimed, claude.api)
    home.ctx("limit", "--undo", "--yes")
    assert files(home) == before


def test_claude_keeps_a_smaller_models_limit(claude, home):
    claude.set_up(model=claudes.SONNET)
    assert "at 167k with claude-sonnet-4-6, which holds no more" in limit(home, "claude", "250k")[1]
    claude.ask(claudes.quick_call(), *around(claudes.SONNET_LIMIT, claudes.call))
    assert_compacts_at(claudes.SONNET_LIMIT, claude.api)


def test_claude_is_told_a_window(claude, home):
    is_done, words = limit(home, "claude", "--window", "64k")
    assert is_done and "compacts at 43k. ctx has checked that with it" in words
    claude.ask(claudes.quick_call(), *around(43_000, claudes.call), model="my-own-model")
    assert_compacts_at(43_000, claude.api)
    assert shown(home, "claude") == claudes.OPUS_LIMIT + 12_000, "Claude's own models keep their window"


def test_an_open_claude_keeps_its_limit_and_its_figure(installed, home):
    conversation = installed.open()
    conversation.ask(claudes.call())
    assert limit(home, "claude", "100k")[0]
    conversation.clear()
    conversation.ask(claudes.call(size=120_000), claudes.call())
    assert home.status()["limit"] == claudes.SONNET_LIMIT and not installed.api.lane("compaction")


@pytest.mark.parametrize("seed", seeds(4))
def test_codex(codex, home, seed):
    chance = random.Random(seed)
    size, scope = chance.randrange(60, 200) * 1000, ["user", "project"][seed % 2]
    if seed % 4 != 3:
        codex.set_up(f'projects."{home.project}".trust_level = "trusted"')
    if chance.random() < 0.5:
        codex.set_up(f"{CODEX_KEY} = 210_000 # mine")
    if seed % 4 == 2:
        home.write(home.project / ".codex/config.toml", f"{CODEX_KEY} = 220000")
    codex.config.write_text(chance.choice(["", "\ufeff"]) + codex.config.read_text(), newline="\r\n")
    rival = {2: "project/.codex/config.toml", 3: "until you trust the project"}.get(seed % 4)
    claimed, words = check(home, "codex", size, scope, rival)
    assert rival or "ctx has checked that with it" in words
    codex.ask(*around(claimed, codexes.call))
    assert_compacts_at(claimed, codex.api)


def test_codex_is_told_a_window(codex, home):
    assert limit(home, "codex", "--window", "36k")[0]
    codex.ask(*around(32_400, codexes.call), model="my-own-model")
    assert_compacts_at(32_400, codex.api)


def test_an_open_codex_keeps_its_limit_and_its_figure_and_a_resumed_one_obeys(codex, home):
    codex.install()
    assert limit(home, "codex", "200k")[0]

    def after_a_change(request):
        assert limit(home, "codex", "100k")[0]
        return codexes.call(size=120_000)(request)

    codex.ask(codexes.call(), after_a_change, codexes.call(size=50_000))
    assert home.status()["limit"] == 200_000 and not codex.api.lane("compaction")
    codex.ask(*around(100_000, codexes.call), codexes.call(size=9000), resume=True)
    assert_compacts_at(100_000, codex.api)
    assert home.status()["limit"] == 100_000


def test_an_open_gemini_keeps_its_figure_and_a_resumed_one_obeys(gemini, home):
    gemini.install()
    size = random.Random(0).randrange(100, 400) * 1000

    def after_a_change(request):
        check(home, "gemini", size, "project", None)
        return geminis.call(size=50_000)(request)

    gemini.ask(geminis.call(), after_a_change)
    assert home.status()["limit"] == geminis.LIMIT
    gemini.ask(*around(size, geminis.call), resume=True)
    assert_compacts_at(size, gemini.api)
    assert home.status()["limit"] == size


@pytest.mark.parametrize("seed", seeds(2))
def test_opencode(opencode, home, seed):
    chance = random.Random(seed)
    size = chance.randrange(60, 150) * 1000
    if seed % 2:
        provider = json.loads(opencode.settings.read_text())["provider"]["mock"]
        opencode.set_up(provider={"mock": provider | {"models": {"model": {}}}})
        assert limit(home, "opencode", "--window", size)[0]
        size -= size // 8
        assert shown(home, "opencode") == size
    else:
        opencode.set_up(compaction={"reserved": chance.randrange(5, 40) * 1000})
        check(home, "opencode", size, "project", None)
    opencode.ask(*around(size, opencodes.call))
    assert_compacts_at(size, opencode.api)


def test_opencode_with_a_model_from_its_catalogue(opencode, home):
    options = {"baseURL": f"{opencode.api.url}/v1", "apiKey": "dummy"}
    listed = {"provider": {"deepseek": {"options": options}}, "enabled_providers": ["deepseek"]}
    opencode.set_up(**listed)
    opencode.set_up(model=home.run("opencode", "models", "deepseek").stdout.split()[0])
    check(home, "opencode", 70_000, "user", None)
    opencode.ask(*around(70_000, opencodes.call))
    assert_compacts_at(70_000, opencode.api)


def test_copilot_obeys_the_line_that_is_printed(copilot, home):
    is_done, words = limit(home, "copilot", "90k")
    assert not is_done
    name, value = words.partition("export ")[2].split()[0].split("=")
    home.env[name] = value
    assert shown(home, "copilot") == 90_000
    copilot.ask(*around(90_000, copilots.call), copilots.await_compaction())
    assert_compacts_at(90_000, copilot.api)


def test_copilot_obeys_its_file_of_providers(copilot, home):
    provider = {"name": "own", "baseUrl": home.env["COPILOT_PROVIDER_BASE_URL"], "apiKey": "dummy"}
    models = [{"id": "other", "provider": "own"}, {"id": "mine", "provider": "own"}]
    home.write(copilot.folder / "providers.json", {"providers": [provider], "models": models})
    home.env = {name: value for name, value in home.env.items() if not name.startswith("COPILOT_PROVIDER_")}
    home.env["COPILOT_MODEL"] = "own/mine"
    assert limit(home, "copilot", "--window", "128k")[0]
    check(home, "copilot", 60_000, "user", None)
    copilot.ask(*around(60_000, copilots.call), copilots.await_compaction())
    assert_compacts_at(60_000, copilot.api)
