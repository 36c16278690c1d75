"""What crosses a compaction in Codex and Gemini, where no hook can reach the summariser."""

import re
import time

from harness import codex as cx
from harness import gemini as gm
from harness.api import Reply
from harness.night import EARLIER, NO_CHECKPOINT, earlier_messages, recall_command
from harness.terminal import PASTE_WINDOW


def say(codex, prompt, *replies, session=()):
    codex.api.script(*replies)
    flags = ["--skip-git-repo-check", "--model", cx.PLAIN_MODEL, "--dangerously-bypass-hook-trust"]
    codex.home.run("codex", "exec", *flags, *session, prompt)


def test_codex_gets_back_only_the_messages_that_it_dropped_itself(codex):
    codex.install()
    say(codex, "Never push.", cx.call(size=cx.LIMIT + 1000))
    assert "Never push." in codex.api.last.text and EARLIER not in codex.api.last.text
    # It keeps the latest 20,000 tokens of them.
    for number in range(2):
        say(codex, f"Paste {number}. " + "word " * 20_000, session=["resume", "--last"])
    say(codex, "Go on.", cx.call(size=cx.LIMIT + 1000), session=["resume", "--last"])
    before, _, _ = codex.api.last.text.partition(EARLIER)
    assert "Never push." not in before
    assert earlier_messages(codex.api.last)[0] == "Never push." and "Go on." not in earlier_messages(codex.api.last)


def test_codex_recalls_from_inside_its_sandbox_and_in_a_fork(codex, home):
    codex.install()
    codex.config.write_text(codex.config.read_text().replace("danger-full-access", "workspace-write"))
    home.write(home.project / "service.txt", "The staging port is 48213.")

    def recall(asked):
        return cx.call(f"{recall_command(asked)} staging port")(asked)

    say(codex, "Look.", cx.call("cat service.txt"), cx.call(size=cx.LIMIT + 1000), recall)
    assert re.search(r"Result of exec_command, .* UTC:(\n  .*)*48213", codex.api.last.new_text)
    parent = home.status()["session_id"]
    say(codex, "Branch off.", session=["fork", parent])
    fork = home.status()["session_id"]
    say(codex, "The staging port is now 50000.", session=["resume", parent])
    found = home.ctx("recall", "staging", "--session", fork)
    assert fork != parent and "48213" in found and "50000" not in found


def test_codex_recalls_what_came_before_a_rewind_and_nothing_that_it_took_back(codex, home):
    def ask(prompt):
        terminal.submit(prompt)
        terminal.wait_until(lambda: codex.api.main and prompt in codex.api.last.new_text, "the request")
        terminal.wait_until(lambda: "Worked for" in terminal.screen().partition(codex.api.last.mark)[2], "the answer")

    codex.install()
    codex.approve()
    terminal = home.open_terminal("codex", "--no-daemon")
    terminal.wait_for("Ask Codex to do anything")
    ask("Topic: kept first.")
    for number in range(2):
        ask(f"Topic: abandoned {number}.")
        abandoned = codex.api.last.mark
        for key in ("Escape", "Escape", "Enter"):
            time.sleep(PASTE_WINDOW)
            terminal.press(key)
        terminal.wait_until(lambda gone=abandoned: gone not in terminal.screen(), "the rewind")
        # The host puts the prompt back in the input box.
        terminal.wait_for("Topic: abandoned")
        terminal.press("C-u")
        ask(f"Topic: kept {number}.")
    found = home.ctx("recall", "topic")
    assert re.findall(r"Topic: (.*)\.", found) == ["kept 1", "kept 0", "kept first"]


def test_codex_is_not_asked_for_notes_that_it_may_not_write_and_the_person_is_told(codex, home):
    codex.install("--checkpoint")
    codex.config.write_text(codex.config.read_text().replace("danger-full-access", "read-only"))
    codex.approve()
    codex.api.script(cx.call(size=180_000))
    terminal = home.open_terminal("codex", "--no-daemon", "Look.")
    terminal.wait_for(NO_CHECKPOINT)
    terminal.wait_until(lambda: len(codex.api.main) == 2, "the next request")
    assert codex.api.last.notice.percent == 74 and "Checkpoint" not in codex.api.last.text


def test_gemini_gets_them_back_after_a_compression(gemini, home):
    gemini.install()
    home.write(home.project / "secret.txt", "A file's own words.")
    gemini.ask(gm.call("seq 48000 48500"), prompt="Never push, and see @secret.txt")
    gemini.ask(Reply(size=gm.LIMIT + 1000), prompt="Still here.", resume=True)
    gemini.ask(gm.call(), gm.call(), resume=True)
    [listed] = filter(None, map(earlier_messages, gemini.api.after_compaction))
    assert listed == ["Never push, and see @secret.txt"]
    assert "Result of run_shell_command" in home.ctx("recall", "48213")
