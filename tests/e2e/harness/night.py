"""For the tests of what crosses a compaction."""

import json
import re

from .api import Reply
from .claude import OWN_WAIT
from .system import ROOT, spell

EARLIER = "[ctx: the user's earlier messages]"
CURRENT_NOTES = "Your notes from before the compaction"
OLDER_NOTES = "Notes from an earlier context"
NO_CHECKPOINT = "no checkpoint was written"


def with_default_permissions(claude):
    """Allows nothing but the tests' own wait. Returns a file that lists each time the host would have asked."""
    asked = claude.home.write(claude.home.root / "asked", "")
    append_input = "fs.appendFileSync(process.argv[1], fs.readFileSync(0))"
    hook = {"type": "command", "command": "node", "args": ["-e", append_input, spell(asked)]}
    claude.set_up(
        permissions={"allow": OWN_WAIT, "defaultMode": "default"},
        hooks={"PermissionRequest": [{"hooks": [hook]}]},
    )
    return asked


def make_repository(home):
    home.git("init")
    home.git("commit", "--allow-empty", "-m", "Start")


def write(path, text, size=None):
    return Reply([("Write", {"file_path": spell(path), "content": text})], size=size)


def hand_over_file(request):
    """The file that /ctx:handoff names."""
    return re.search(rf"hand-over notes to ({ROOT}.*?\.md)", request.new_text)[1]


def enter_worktree(size=None):
    return Reply([("EnterWorktree", {"name": "night"})], size=size)


def earlier_messages(request):
    """The messages that ctx listed in a request."""
    _, _, listed = request.new_text.partition(EARLIER)
    return [json.loads(line) for line in re.findall(r'^- (".*")$', listed, re.MULTILINE)]


def recall_command(request):
    found = re.search(r"search the whole conversation with: (.*) WORDS", request.text)
    return found and found[1]


def told_the_person(output):
    """What hooks showed the person, in a headless run's `stream-json`."""
    events = map(json.loads, output.stdout.splitlines())
    return [event["content"] for event in events if event.get("subtype") == "informational"]
