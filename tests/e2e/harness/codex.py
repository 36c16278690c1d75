"""Codex CLI, and the Responses API."""

import json
import os

from .api import OUTPUT_TOKENS, Api, Reply, text_of

PLAIN_MODEL = "gpt-5.5"
CODE_MODE_MODEL = "gpt-6.3-astra"
LIMIT = 244_800

# Codex starts a tool before it has written down the response's usage.
AWAIT_ROLLOUT = """
for _ in $(seq 500); do
    grep -rhs token_usage_record "$HOME/.codex/sessions" | grep -q "$1" && exit
    sleep 0.02
done
"""


def call(*commands, size=None):
    """Shell calls, in parallel."""

    def reply(request):
        arguments = [json.dumps(shell_arguments(request, command)) for command in commands or ["true"]]
        return Reply(
            [{"type": "function_call", "name": "exec_command", "arguments": it} for it in arguments], size=size
        )

    return reply


def script(*commands, size=None):
    """One code-mode call, which runs the commands in turn."""

    def reply(request):
        arguments = [json.dumps(shell_arguments(request, command)) for command in commands or ["true"]]
        source = "".join(f"text((await tools.exec_command({it})).output);" for it in arguments)
        return Reply([{"type": "custom_tool_call", "name": "exec", "input": source}], size=size)

    return reply


def shell_arguments(request, command):
    return {"cmd": f"await-rollout resp_{request.number:04}; {command}", "login": False}


def add_file(path, line):
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n"
    return Reply([{"type": "custom_tool_call", "name": "apply_patch", "input": patch}])


def spawn_agent(size):
    arguments = json.dumps({"task_name": "child", "message": "Help.", "fork_turns": "none"})
    tool = {"type": "function_call", "namespace": "collaboration", "name": "spawn_agent", "arguments": arguments}
    return Reply([tool], size=size)


class ResponsesApi(Api):
    messages_key = "input"

    def is_from_model(self, message):
        return message.get("role") == "assistant" or message.get("type") in ("function_call", "custom_tool_call")

    def respond(self, path, body):
        request = self.receive(lane_of(body), body)
        text = {"side": '{"title":"Test"}', "compaction": "The work so far."}.get(request.lane, request.answer)
        items = [tool | {"call_id": f"call_{request.mark}_{i}"} for i, tool in enumerate(request.reply.tools)]
        answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        usage = {
            "input_tokens": request.billed,
            "input_tokens_details": {"cached_tokens": request.billed // 2},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": request.billed + OUTPUT_TOKENS,
        }
        response = {"id": f"resp_{request.number:04}"}
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items or [answer]),
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]


def lane_of(body):
    if "CONTEXT CHECKPOINT COMPACTION" in text_of(body["input"][-1]):
        return "compaction"
    if (body.get("text") or {}).get("format"):
        return "side"
    return "subagent" if "x-openai-subagent" in body.get("client_metadata", {}) else "main"


class Codex:
    def __init__(self, home):
        self.home = home
        self.api = ResponsesApi(home.root / "requests.jsonl")
        self.settings = home.path / ".codex/hooks.json"
        self.config = home.write(
            ".codex/config.toml",
            f"""model_provider = "scripted"
sandbox_mode = "danger-full-access"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{self.api.url}/v1"
env_key = "DUMMY_KEY"
wire_api = "responses"
""",
        )
        home.env["DUMMY_KEY"] = "dummy"
        home.link("codex", os.environ["E2E_CODEX"])
        home.add_script("await-rollout", AWAIT_ROLLOUT)

    def set_up(self, line):
        """Adds a top-level line to config.toml."""
        self.config.write_text(f"{line}\n{self.config.read_text()}")

    def install(self, *flags):
        return self.home.ctx("install", "--yes", "--host", "codex", *flags)

    def ask(self, *replies, model=PLAIN_MODEL, resume=False, needs_approval=False):
        """One headless run. Returns the main agent's requests."""
        start = len(self.api.main)
        self.api.script(*replies)
        # The flag is Codex's route for automation that vets its own hooks.
        trust = [] if needs_approval else ["--dangerously-bypass-hook-trust"]
        session = ["resume", "--last"] if resume else []
        self.home.run("codex", "exec", "--skip-git-repo-check", "--model", model, *trust, *session, "Go on.")
        return self.api.main[start:]
