"""Claude Code, and the Messages API."""

import json
import os
import re
import shlex
import shutil
import uuid

from .api import OUTPUT_TOKENS, Api, Reply, text_of
from .home import CHECKOUT
from .system import IS_WINDOWS, spell_with_slashes

SONNET = "claude-sonnet-4-6"
SONNET_LIMIT = 167_000
OPUS = "claude-opus-5-6"
OPUS_LIMIT = 367_000
KEY = "dummy-key-00000000000000000000"
# Git Bash cannot start a Windows program under Wine.
SHELL_TOOL = "PowerShell" if IS_WINDOWS else "Bash"
SUBTASK = "Do the delegated part."
OWN_LINE = {"type": "command", "command": r"""sed -n 's/.*"total_input_tokens":\([0-9]*\).*/my line at \1/p'"""}


def bash(command):
    return SHELL_TOOL, {"command": command}


def call(command="true", size=None):
    """One shell call, which lasts until the host has written the response to its transcript."""
    return Reply([bash(f"await-transcript {uuid.uuid4().hex}; {command}")], size=size)


def quick_call(command="true"):
    """One shell call, whose hook usually finds the transcript a response behind."""
    return Reply([bash(command)])


def delegate(size=None, **options):
    task = {"description": "Help", "prompt": SUBTASK, "subagent_type": "general-purpose", "run_in_background": False}
    return Reply([("Agent", task | options)], size=size)


def effort_of(request):
    return request.body.get("output_config", {}).get("effort")


class MessagesApi(Api):
    messages_key = "messages"

    def is_from_model(self, message):
        return message["role"] == "assistant"

    def bytes_per_token(self, body):
        # Models after 4.6 make a fifth more tokens of the same text.
        is_later = re.search(r"-(4-[7-9]|[5-9])\b", body["model"]) and not re.search(r"-[34]-[0-6]\b", body["model"])
        return 2.5 if is_later else super().bytes_per_token(body)

    def respond(self, path, body):
        if "count_tokens" in path:
            return {"input_tokens": len(text_of(body)) // 4}
        if not path.startswith("/v1/messages"):
            return 404, {}
        request = self.receive(lane_of(body), body)
        if request.reply.error:
            return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": request.reply.error}}
        usage = {
            "input_tokens": 10,
            "cache_creation_input_tokens": 990,
            "cache_read_input_tokens": request.billed - 1000,
            "output_tokens": 1,
        }
        message = {"id": f"msg_{request.mark}", "type": "message", "role": "assistant", "model": body["model"]}
        if not body.get("stream"):
            return message | {"content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn", "usage": usage}
        events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}]
        for index, (block, delta) in enumerate(blocks_of(request)):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        ending = {"stop_reason": "tool_use" if request.reply.tools else "end_turn"}
        return [
            *events,
            {"type": "message_delta", "delta": ending, "usage": usage | {"output_tokens": OUTPUT_TOKENS}},
            {"type": "message_stop"},
        ]


def lane_of(body):
    said = [text_of(message) for message in body["messages"] if message["role"] == "user"]
    if "detailed summary" in said[-1] and "<summary>" in said[-1]:
        return "compaction"
    if not body.get("tools"):
        return "side"
    return "subagent" if SUBTASK in said[0] else "main"


def blocks_of(request):
    if not request.reply.tools:
        text = "<summary>The work so far.</summary>" if request.lane == "compaction" else request.answer
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    for index, (name, arguments) in enumerate(request.reply.tools):
        block = {"type": "tool_use", "id": f"toolu_{request.mark}_{index}", "name": name, "input": {}}
        yield block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


class Claude:
    def __init__(self, home, api=MessagesApi):
        self.home = home
        self.api = api(home.root / "requests.jsonl")
        self.settings = home.path / ".claude/settings.json"
        self.set_up(permissions={"allow": [SHELL_TOOL, "Read", "Agent"], "defaultMode": "default"})
        home.link("claude", os.environ["E2E_CLAUDE"])
        if IS_WINDOWS:
            home.add_powershell_script("await-transcript", AWAIT_TRANSCRIPT_IN_POWERSHELL)
            home.env["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
        else:
            home.add_script("await-transcript", AWAIT_TRANSCRIPT)
        home.env |= {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        first_run_answers = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {spell_with_slashes(home.project): {"hasTrustDialogAccepted": True}},
        }
        home.write(".claude.json", first_run_answers)

    def start_in(self, folder, is_trusted=True):
        """Runs the host, and ctx, in another folder from now on."""
        folder.mkdir(parents=True, exist_ok=True)
        state = json.loads((self.home.path / ".claude.json").read_text())
        state["projects"][spell_with_slashes(folder)] = {"hasTrustDialogAccepted": is_trusted}
        self.home.write(".claude.json", state)
        self.home.project = folder

    def use_version(self, version):
        self.home.link("claude", os.environ["E2E_CLAUDE_" + version.replace(".", "_")])

    def read_settings(self):
        return json.loads(self.settings.read_text()) if self.settings.exists() else {}

    def set_up(self, **settings):
        """Changes the user's settings."""
        self.home.write(self.settings, self.read_settings() | settings)

    def install(self, *flags):
        return self.home.ctx("install", "--yes", "--host", "claude", *flags)

    def install_from_marketplace(self, with_binary=True):
        if with_binary:
            self.home.binary.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(os.environ["E2E_CTX"], self.home.binary)
        source = self.home.root / "marketplace"
        for folder in (".claude-plugin", "plugin"):
            shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("types"))
        self.plugin("marketplace", "add", source)
        self.plugin("install", "ctx@ctx")

    def plugin(self, *arguments):
        self.home.run("claude", "plugin", *arguments)

    def ask(self, *replies, prompt="Go on.", model=SONNET, flags=(), check=True):
        """One headless run. Returns the main agent's requests."""
        start = len(self.api.main)
        self.api.script(*replies)
        self.output = self.home.run("claude", "-p", prompt, *model_flags(model), *flags, check=check)
        return self.api.main[start:]

    def open(self, *flags, model=SONNET):
        return Conversation(self, [*model_flags(model), *flags])


AWAIT_TRANSCRIPT = """
for _ in $(seq 2000); do
    grep -rhs "$1" "$HOME/.claude/projects" | grep -q '"usage"' && exit
    sleep 0.02
done
"""

AWAIT_TRANSCRIPT_IN_POWERSHELL = """
foreach ($try in 1..400) {
    foreach ($file in [IO.Directory]::GetFiles("$env:USERPROFILE/.claude/projects", '*.jsonl', 'AllDirectories')) {
        $reader = [IO.StreamReader][IO.File]::Open($file, 'Open', 'Read', 'ReadWrite, Delete')
        $text = $reader.ReadToEnd()
        $reader.Close()
        if ($text -match "$($args[0]).*`"usage`"") { return }
    }
    [Threading.Thread]::Sleep(100)
}
"""

# What `call` needs, and no more. To the host, `true` in PowerShell is a program like any other.
OWN_WAIT = [f"{SHELL_TOOL}(await-transcript *)", *(["PowerShell(true)"] if IS_WINDOWS else [])]


def model_flags(model):
    return ["--model", model] if model else []


class Conversation:
    """Claude Code on a terminal."""

    def __init__(self, claude, flags):
        self._api = claude.api
        self._events = claude.home.write(claude.home.root / f"events-{uuid.uuid4().hex}", "")
        self._prompts = 0
        hooks = {
            event: [{"hooks": [{"type": "command", "command": f"echo {event} >>{shlex.quote(str(self._events))}"}]}]
            for event in ("SessionStart", "Stop")
        }
        self.terminal = claude.home.open_terminal("claude", "--settings", json.dumps({"hooks": hooks}), *flags)
        self.terminal.wait_for("❯")
        self.terminal.wait_until(lambda: self._count("SessionStart"), "the conversation to start")

    def _count(self, event):
        return self._events.read_text().split().count(event)

    def submit(self, text, until, times=1):
        """Types a line, and waits for a hook event."""
        before = self._count(until)
        self.terminal.submit(text)
        self.terminal.wait_until(lambda: self._count(until) >= before + times, f"{until} after {text!r}")
        self.terminal.wait_until(lambda: "esc to interrupt" not in self.terminal.screen(), "the host to be idle")

    def ask(self, *replies, turns=1):
        """One prompt. Returns the main agent's requests."""
        start = len(self._api.main)
        self._api.script(*replies)
        self._prompts += 1
        self.submit(f"Prompt {self._prompts}.", until="Stop", times=turns)
        return self._api.main[start:]

    def clear(self):
        self.submit("/clear", until="SessionStart")

    def compact(self):
        self.submit("/compact", until="SessionStart")
        self.terminal.wait_for("Compacted")

    def switch_model(self, model, shown_as):
        self.terminal.submit(f"/model {model}")
        done, question = f"Set model to {shown_as}", "Switch model?"
        if self.terminal.wait_for(done, question) == question:
            self.terminal.choose("Yes")
            self.terminal.wait_for(done)

    def rewind(self, prompts):
        """Takes back the latest prompts."""
        target = f"Prompt {self._prompts - prompts + 1}."
        self.terminal.submit("/rewind")
        self.terminal.wait_for("(current)")
        self.terminal.press(*["Up"] * prompts)
        self.terminal.wait_until(lambda: "❯ (current)" not in self.terminal.screen(), "the selection to move")
        self.terminal.press("Enter")
        self.terminal.choose("Restore conversation")
        self.terminal.wait_until(lambda: "Restore conversation" not in self.terminal.screen(), "the rewind")
        # The host puts the prompt back in the input box.
        self.terminal.wait_for(target)
        self.terminal.press("C-u")
        self.terminal.wait_until(lambda: target not in self.terminal.screen(), "an empty input box")
