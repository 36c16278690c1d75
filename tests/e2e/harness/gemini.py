"""Gemini CLI, and the Gemini API."""

import json
import os

from .api import OUTPUT_TOKENS, Api, Reply, text_of
from .system import spell

# Naming a model skips the router's own request.
MODEL = "gemini-2.5-pro"
WINDOW = 1_048_576
LIMIT = WINDOW // 2


def tool(name, **arguments):
    return {"name": name, "args": arguments}


def call(*commands, size=None):
    """Shell calls, in one response."""

    def reply(request):
        # The host takes identical calls for a loop.
        lines = [f"{command} # {request.number}" for command in commands or ["true"]]
        return Reply([tool("run_shell_command", command=line) for line in lines], size=size)

    return reply


class GeminiApi(Api):
    messages_key = "contents"

    def is_from_model(self, message):
        return message["role"] == "model"

    def respond(self, path, body):
        if ":countTokens" in path:
            return {"totalTokens": len(text_of(body)) // 4}
        if ":streamGenerateContent" not in path:
            is_compaction = "<state_snapshot>" in text_of(body.get("systemInstruction"))
            request = self.receive("compaction" if is_compaction else "side", body)
            return response(request, [{"text": "<state_snapshot>The work so far.</state_snapshot>"}])
        request = self.receive("subagent" if '"complete_task"' in json.dumps(body.get("tools")) else "main", body)
        return [response(request, [{"text": request.answer}, *({"functionCall": it} for it in request.reply.tools)])]


def response(request, parts):
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": request.billed,
            "cachedContentTokenCount": request.billed // 2,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": request.billed + OUTPUT_TOKENS,
        },
    }


class Gemini:
    def __init__(self, home):
        self.home = home
        self.api = GeminiApi(home.root / "requests.jsonl")
        self.settings = home.write(
            ".gemini/settings.json",
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
            },
        )
        self.set_trust("TRUST_FOLDER")
        home.link("gemini", os.environ["E2E_GEMINI"])
        home.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.api.url,
            # Saves starting Node twice.
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def set_up(self, **settings):
        self.home.write(self.settings, json.loads(self.settings.read_text()) | settings)

    def set_trust(self, level):
        self.home.write(".gemini/trustedFolders.json", {spell(self.home.project): level})

    def install(self, *flags):
        return self.home.ctx("install", "--yes", "--host", "gemini", *flags)

    def ask_in(self, terminal, reply):
        """One prompt in an open terminal. Returns its request."""
        self.api.script(reply)
        count = len(self.api.main)
        terminal.submit(f"Prompt {count}.")
        terminal.wait_until(lambda: len(self.api.main) > count, "a request")
        terminal.wait_for(self.api.last.mark)
        terminal.wait_until(lambda: "esc to cancel" not in terminal.screen(), "the host to be idle")
        return self.api.last

    def ask(self, *replies, prompt="Go on.", resume=False, model=MODEL, check=True):
        """One headless run. Returns the main agent's requests."""
        start = len(self.api.main)
        self.api.script(*replies)
        session = ["--resume", "latest"] if resume else []
        self.home.run("gemini", "--model", model, "--yolo", "-p", prompt, *session, check=check)
        return self.api.main[start:]

    def open(self):
        terminal = self.home.open_terminal("gemini", "--model", MODEL)
        terminal.wait_for("Type your message")
        return terminal
