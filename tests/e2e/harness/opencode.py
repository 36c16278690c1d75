"""OpenCode 1 and 2, and Kilo, with a provider of the user's own."""

import json
import os

from .api import Reply, text_of
from .chat import API_KEY, SUBTASK, ChatApi
from .system import spell

LIMIT = 184_000
OWN_FILE = ".config/opencode/plugins/ctx.ts"


def call(*commands, size=None):
    """Shell calls, in one response."""
    return Reply([("bash", {"command": line, "description": "A step"}) for line in commands or ["true"]], size=size)


def await_compaction():
    """One shell call. The host compacts before it goes on, so there is nothing to wait for."""
    return call()


def failing_call(size=None):
    return Reply([("read", {"filePath": "missing.txt"})], size=size)


def write(path, text):
    return Reply([("write", {"filePath": spell(path), "content": text})])


def delegate(size=None):
    return Reply([("task", {"subagent_type": "general", "description": "Help", "prompt": SUBTASK})], size=size)


def is_compaction(body):
    return not body.get("tools") and "title generator" not in text_of(body["messages"][0])


class OpenCode:
    name = "opencode"
    program = "E2E_OPENCODE"
    flags = ()
    is_compaction = staticmethod(is_compaction)
    call = staticmethod(call)
    failing_call = staticmethod(failing_call)
    write = staticmethod(write)
    delegate = staticmethod(delegate)
    another_plugin = """export default { id: "other", server: async () => ({
        "tool.execute.after": async (_, output) => { output.output += "TEXT" } }) }"""

    def __init__(self, home):
        self.home = home
        self.api = ChatApi(home.root / f"{self.name}-requests.jsonl", self.is_compaction)
        self.folder = home.path / ".config" / self.name
        self.plugins = self.folder / "plugins"
        self.settings = home.write(self.folder / f"{self.name}.json", {"model": "mock/model", "share": "disabled"})
        self.set_up(enabled_providers=["mock"], permission="allow")
        self.set_limit(context=200_000, output=16_000)
        home.link(self.name, os.environ[self.program])
        home.env |= {f"{self.name.upper()}_DISABLE_{it}": "1" for it in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD")}
        home.env |= {
            # At each start it tries to install a package.
            "npm_config_offline": "true",
            "npm_config_registry": self.api.url,
        }

    def set_up(self, **settings):
        self.home.write(self.settings, json.loads(self.settings.read_text()) | settings)

    def set_limit(self, **limit):
        options = {"baseURL": f"{self.api.url}/v1", "apiKey": API_KEY}
        model = {"limit": limit} if limit else {}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": model}}
        self.set_up(provider={"mock": provider})

    def set_window(self, window=None):
        self.set_limit(**({"context": window, "output": 16_000} if window else {}))

    def vary(self, chance):
        """Sets whatever else moves the limit."""
        context = chance.randrange(150, 900) * 1000
        self.set_limit(context=context, input=context * 3 // 4, output=chance.choice([8000, 64_000]))
        self.set_up(compaction={"reserved": chance.randrange(5, 30) * 1000})

    def install(self, *flags):
        return self.home.ctx("install", "--yes", "--host", self.name, *flags)

    def ask(self, *replies, prompt="Go on.", resume=False, check=True):
        """One headless run. Returns the main agent's requests."""
        start = len(self.api.main)
        self.api.script(*replies)
        flags = [*self.flags, *(["--continue"] if resume else [])]
        self.output = self.home.run(self.name, "run", *flags, prompt, check=check)
        return self.api.main[start:]


class Kilo(OpenCode):
    name = "kilo"
    program = "E2E_KILO"
    flags = ("--auto",)

    def __init__(self, home):
        super().__init__(home)
        home.env["KILO_TELEMETRY_LEVEL"] = "off"


class OpenCode2(OpenCode):
    program = "E2E_OPENCODE_2"
    # Without it, the first command leaves a service running.
    flags = ("--standalone",)
    another_plugin = """export default { id: "other", async setup(host) {
        await host.tool.hook("execute.after", (it) => {
            const added = { type: "text", text: "TEXT" }
            if (it.result) it.result = { ...it.result, content: [...it.result.content, added] } }) } }"""

    @staticmethod
    def is_compaction(body):
        return "## Work State\nBreak the objective" in text_of(body["messages"][-1])

    @staticmethod
    def call(*commands, size=None):
        return Reply([("shell", {"command": line}) for line in commands or ["true"]], size=size)

    @staticmethod
    def failing_call(size=None):
        return Reply([("read", {"path": "missing.txt"})], size=size)

    @staticmethod
    def write(path, text):
        return Reply([("write", {"path": spell(path), "content": text})])

    @staticmethod
    def delegate(size=None):
        return Reply([("subagent", {"agent": "general", "description": "Help", "prompt": SUBTASK})], size=size)

    def vary(self, chance):
        context = chance.randrange(150, 900) * 1000
        self.set_limit(context=context, input=context * 3 // 4, output=16_000)
        self.set_up(compaction={"reserved": 1000})
        buffer = chance.choice([f"{chance.randrange(5, 30)}%", chance.randrange(5, 30) * 1000])
        self.home.write(self.home.project / ".opencode/opencode.json", {"compaction": {"buffer": buffer}})
