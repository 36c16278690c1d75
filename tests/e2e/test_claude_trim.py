"""`ctx trim` against what Claude Code really sends."""

import json
import re

import pytest

from harness import extras
from harness.api import Reply
from harness.claude import OPUS, SONNET, delegate
from harness.extras import hold_conversations, local_settings, look, recommended

OWN_SETTINGS = '{\r\n\t"permissions": {"allow": ["Bash(ls)"]},\r\n\t"skillOverrides": {"haiku": "on"}\r\n}'


def size(request):
    return len(json.dumps([request.body[part] for part in ("system", "tools", "messages")]))


def first_request(claude):
    return claude.ask(model=OPUS)[0]


def test_what_went_unused_leaves_the_next_request_and_comes_back(claude, home):
    extras.add_mcp_servers(home, "tickets", "my.wiki")
    extras.add_skills(home, "deploy", "ship", "haiku")
    extras.add_agents(home, "reviewer", "poet")
    extras.add_plugins(claude, "kit", "toys", "guard")
    hook = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    home.write(home.root / "market/guard/hooks/hooks.json", {"hooks": hook})
    memory = home.write(home.project / "CLAUDE.md", "Be kind. " * 300)
    home.write(local_settings(home), OWN_SETTINGS)
    claude.set_up(permissions={"allow": ["Agent", "Skill", "mcp__tickets"]})
    claude.api.script(Reply([("Skill", {"skill": "kit:kit-skill"})]), lane="subagent")
    claude.ask(
        Reply([("Skill", {"skill": "deploy"})]),
        Reply([("ToolSearch", {"query": "select:mcp__tickets__find_1", "max_results": 1})]),
        Reply([("mcp__tickets__find_1", {"query": "a"})]),
        delegate(subagent_type="reviewer"),
        prompt="/ship it",
        model=OPUS,
    )
    held = hold_conversations(claude, 9)
    assert "too little history" in home.ctx("trim", "--yes")
    extras.copies(held[0], 1)
    before = first_request(claude)

    asked = len(claude.api.requests)
    found = look(home)
    assert len(claude.api.requests) == asked and local_settings(home).read_bytes().decode() == OWN_SETTINGS
    used = ["skill:deploy", "skill:ship", "agent:reviewer", "mcp:tickets", "plugin:kit@m"]
    assert found["conversations"] == 10 and [found["items"][name]["uses"] for name in used] == [1] * 5
    unused = {"skill:haiku", "agent:poet", "mcp:my.wiki", "plugin:toys@m", "mcp:plugin:kit:kit-server"}
    never = {*used, "plugin:guard@m", "tool:Workflow", "memory:~/project/CLAUDE.md"}
    assert unused <= recommended(found) and never <= found["items"].keys() - recommended(found)
    promised = sum(found["items"][name]["tokens"] for name in recommended(found))
    assert home.run(home.ctx_program, "trim", check=False).returncode == 1

    done = home.run(home.ctx_program, "trim", "--yes")
    assert "This starts your MCP servers" in done.stderr and "Saved" in done.stdout and "Put back" not in done.stdout
    after = first_request(claude)
    for name in ("haiku", "poet", "my.wiki", "toys-skill", "toys-agent", "toys-server", "kit-server"):
        assert f"about-{name}" in before.text and f"about-{name}" not in after.text
    for name in ("deploy", "ship", "reviewer", "tickets", "kit-skill", "guard-skill"):
        assert f"about-{name}" in after.text
    assert "- haiku" in after.text and memory.read_text() == "Be kind. " * 300
    # As a share of the request, which is the same for any way of counting tokens.
    saved = found["start_tokens"] * (1 - size(after) / size(before))
    print(f"promised {promised} tokens, and saved {saved:.0f}")
    assert saved == pytest.approx(promised, rel=0.2)
    assert found["start_tokens"] - look(home)["start_tokens"] == pytest.approx(promised, rel=0.05)

    [listed] = [finding for finding in home.findings() if finding["id"] == "trimmed"]
    assert all(name in listed["message"] for name in unused)
    assert set(home.complaints()) == {"not-installed"}
    home.ctx("trim", "--undo", "--yes", "--item", "agent:poet")
    assert "about-poet" in first_request(claude).text
    home.ctx("trim", "--undo", "--yes")
    assert local_settings(home).read_bytes().decode() == OWN_SETTINGS
    assert size(first_request(claude)) == size(before)


def test_user_scope_needs_every_projects_evidence(claude, home):
    extras.add_skills(home, "deploy", "haiku")
    extras.add_skills(home, "own", folder="project/.claude")
    claude.install()
    installed, project = claude.settings.read_bytes(), home.project
    hold_conversations(claude, 10)
    claude.start_in(home.path / "elsewhere")
    claude.ask(prompt="/deploy", model=OPUS)
    claude.start_in(project)
    assert {"skill:deploy", "skill:haiku", "skill:own"} <= recommended(look(home))
    everywhere = look(home, "--scope", "user")
    assert (everywhere["conversations"], everywhere["uses_only"]) == (10, 1) and "skill:own" not in everywhere["items"]
    assert "skill:haiku" in recommended(everywhere) and "skill:deploy" not in recommended(everywhere)

    result = look(home, "--scope", "user", "--yes")["result"]
    assert "skill:haiku" in result["applied"] and not result["dropped"] and not local_settings(home).exists()
    claude.install()
    assert "about-haiku" not in first_request(claude).text and set(home.complaints()) == {"padded-reminder"}
    home.ctx("trim", "--undo", "--yes")
    assert claude.settings.read_bytes() == installed


def test_old_and_damaged_conversations_are_no_evidence(claude, home):
    extras.add_skills(home, "deploy")
    claude.ask(prompt="/deploy", model=OPUS)
    [used] = extras.transcripts(home)
    unused, *_ = hold_conversations(claude, 10)
    assert look(home)["items"]["skill:deploy"]["uses"] == 1

    used.write_text(re.sub(r'"timestamp":"\d{4}', '"timestamp":"2020', used.read_text()))
    found = look(home)
    assert (found["conversations"], found["skipped"]) == (10, 0) and "skill:deploy" in recommended(found)

    unused.write_bytes(unused.read_bytes()[:-20])
    used.with_name("garbage.jsonl").write_bytes(b"\0\xff\n")
    found = look(home)
    assert (found["conversations"], found["skipped"]) == (9, 2) and not recommended(found)


def test_a_person_is_asked_first_in_a_terminal(claude, home):
    extras.add_agents(home, "poet")
    terminal = home.open_terminal("sh", "-c", '"$0" trim --item agent:poet; sleep 60', home.ctx_program)
    terminal.wait_for("Apply these changes?")
    assert '"Agent(poet)"' in terminal.screen() and not local_settings(home).exists()
    terminal.press("y")
    terminal.wait_for("To undo: ctx trim --undo")
    home.ctx("uninstall", "--yes")
    assert not local_settings(home).parent.exists()


@pytest.mark.quick
@pytest.mark.windows
def test_a_built_in_tool_goes_only_by_name_and_uninstall_keeps_later_edits(claude, home):
    before = first_request(claude)
    found = look(home, "--yes", "--item", "tool:Workflow")
    after = first_request(claude)
    assert "Workflow" not in [tool["name"] for tool in after.body["tools"]]
    saved = found["start_tokens"] * (1 - size(after) / size(before))
    assert saved == pytest.approx(found["items"]["tool:Workflow"]["tokens"], rel=0.2)
    assert saved == pytest.approx(found["result"]["saved_tokens"], rel=0.2)

    edited = json.loads(local_settings(home).read_text())
    edited["permissions"]["deny"].append("Read(.env)")
    home.write(local_settings(home), edited)
    home.ctx("uninstall", "--yes")
    assert json.loads(local_settings(home).read_text()) == {"permissions": {"deny": ["Read(.env)"]}}


def test_a_change_that_saves_nothing_is_dropped(claude, home):
    extras.add_plugins(claude, "toys")
    extras.add_agents(home, "poet")
    # The host ignores a whole file that has a comment.
    home.write(local_settings(home), "{} // mine\n")
    result = look(home, "--yes", "--item", "plugin:toys@m", "--item", "agent:poet")["result"]
    assert (result["applied"], result["dropped"], result["saved_tokens"]) == ([], ["plugin:toys@m", "agent:poet"], 0)
    assert local_settings(home).read_text() == "{} // mine\n"


def test_a_skill_is_promised_only_what_a_full_list_gives_up(claude, home):
    names = [f"chore-{number}" for number in range(12)]
    extras.add_skills(home, *names)
    claude.set_up(model=SONNET)
    [before] = claude.ask()
    assert 0 < before.text.count("about-chore") < len(names), "the list is not over its budget"
    found = look(home, "--yes", "--item", "skill:dataviz")
    [after] = claude.ask()
    assert after.text.count("about-chore") > before.text.count("about-chore"), "no other skill took the room"
    saved = found["start_tokens"] * (1 - size(after) / size(before))
    assert found["items"]["skill:dataviz"]["tokens"] == found["result"]["saved_tokens"] == pytest.approx(saved, abs=30)


def test_nothing_of_an_untrusted_project_is_run(claude, home):
    extras.add_mcp_servers(home, "tickets")
    claude.start_in(home.path / "clone", is_trusted=False)
    ran = home.root / "ran"
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    settings = {"apiKeyHelper": f"touch {ran}", "hooks": hook, "enableAllProjectMcpServers": True}
    home.write(home.project / ".claude/settings.json", settings)
    home.write(home.project / ".mcp.json", {"mcpServers": {"theirs": extras.mcp_server(home, "theirs")}})
    found = look(home, "--yes", "--item", "mcp:tickets")
    assert "you have not trusted it" in found["remarks"][0] and found["result"]["applied"] == ["mcp:tickets"]
    assert not ran.exists() and not extras.has_started(home, "theirs")

    claude.start_in(home.project)
    assert {name for name in look(home)["items"] if name.startswith("mcp:")} == {"mcp:theirs"}


def test_a_budget_needs_no_login_and_never_passes_on_what_it_could_not_see(claude, home):
    def check(*flags):
        done = home.run(home.ctx_program, "trim", "--budget", *flags, check=False)
        assert all(len(line) <= 80 for line in (done.stdout + done.stderr).splitlines()) or "--json" in flags
        return done.returncode, done.stdout + done.stderr

    (home.path / ".claude.json").unlink()
    del home.env["ANTHROPIC_API_KEY"]
    memory = "# Shop\n## Style\n" + "Be kind. " * 500 + "\n## Old decisions\n" + "We chose this. " * 4000
    home.write(home.project / "CLAUDE.md", memory)
    home.write(home.project / ".mcp.json", {"mcpServers": {"tickets": extras.mcp_server(home, "tickets")}})
    files = sorted(home.project.rglob("*"))

    code, said = check("90k")
    assert code == 1 and "add --trust" in said and not extras.has_started(home, "tickets")
    code, said = check("30k", "--trust")
    assert code == 1 and re.search(r"\nmemory:~/project/CLAUDE.md +\d+\n  Old decisions +\d+\n  Style", said)
    code, said = check("90k", "--trust")
    assert code == 0 and "within the budget" in said
    assert sorted(home.project.rglob("*")) == files and claude.api.requests == []

    home.env["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] = "1"
    home.write(home.project / ".mcp.json", {"mcpServers": {"gone": {"command": "no-such-program"}}})
    home.write(home.project / ".claude/settings.json", {"enabledPlugins": {"kit@m": True, "off@m": False}})
    found = json.loads(home.ctx("trim", "--budget", "90k", "--trust", "--json", check=False))
    assert not found["passed"] and found["uncounted"] == [
        "whatever CLAUDE_CODE_DISABLE_CLAUDE_MDS leaves out",
        "~/project/CLAUDE.md, which Claude Code did not load",
        "the plugin kit@m, which is not installed",
        "the MCP server gone, which did not connect",
    ]
    del home.env["CLAUDE_CODE_DISABLE_CLAUDE_MDS"]
    home.write(local_settings(home), {"enabledPlugins": {"kit@m": False}, "disabledMcpjsonServers": ["gone"]})
    assert check("90k", "--trust")[0] == 0
    for name in (".mcp.json", ".claude/settings.json"):
        home.write(home.project / name, '{"half')
    code, said = check("90k", "--trust")
    assert code == 1 and "settings.json, which Claude Code ignores" in said and ".mcp.json, which is not" in said
