"""One unattended run through ten automatic compactions."""

import json
import re
from itertools import pairwise

from harness.api import Reply, text_of
from harness.claude import SONNET_LIMIT, call, delegate, quick_call
from harness.night import (
    CURRENT_NOTES,
    EARLIER,
    OLDER_NOTES,
    earlier_messages,
    enter_worktree,
    make_repository,
    recall_command,
    with_default_permissions,
    write,
)
from harness.notices import JUST_COMPACTED, notes_file

INSTRUCTION = "Port the parser, and never touch the billing tables."
CONTEXTS = range(11)
# In the others the model ignores the checkpoint.
WITH_NOTES = {0, 1, 4, 5, 8}
# These pass through every point at which ctx speaks. The others take long strides, to save time.
SLOW = {1, 7}
EVERY_NOTICE = [14, 24, 25, 35, 45, 50, 55, 60, 65, 70, 75, 80, 84, 88, 90, 93, 96, 99]
# What the host puts around a hook's text, at the most.
WRAPPING = 42 + 37


def notes_of(context):
    return f"Notes of context {context}."


def work(context, *extra_steps):
    """The model's replies in one context, up to the one that sets off the compaction."""
    steps = list(extra_steps)
    for percent in EVERY_NOTICE if context in SLOW else [20, 40, 70, 90]:
        steps.append(call(size=SONNET_LIMIT * percent // 100))
        if percent == 70 and context in WITH_NOTES:
            # A model reads a file before it writes over it.
            steps.append(lambda asked: Reply([("Read", {"file_path": notes_file(asked)})]))
            steps.append(lambda asked: write(re.findall(r"steps to (/.*?\.md)", asked.text)[-1], notes_of(context)))
    return [*steps, call(size=SONNET_LIMIT + 1000)]


def injected(transcript):
    """The texts that hooks added, context by context, as the host recorded them."""
    contexts = [[]]
    for line in map(json.loads, transcript.read_text().splitlines()):
        if line.get("subtype") == "compact_boundary":
            contexts.append([])
        elif line.get("attachment", {}).get("type") == "hook_additional_context":
            contexts[-1] += line["attachment"]["content"]
    return contexts


def said(request):
    """The messages, without the marks for the prompt cache, which move."""
    return [text_of(message).replace("\nephemeral", "").replace("\ntext\n", "\n") for message in request.messages]


def test_a_night_of_compactions_loses_nothing_and_never_stops(installed, home):
    claude, api = installed, installed.api
    make_repository(home)
    home.write(home.project / "service.txt", "The staging port is 48213.")
    hooks = claude.read_settings()["hooks"]
    asked = with_default_permissions(claude)
    claude.set_up(hooks=hooks | claude.read_settings()["hooks"])
    has_module = (home.path / ".claude/skills/ctx").exists()
    claude.install("--checkpoint", "--recall", *([] if has_module else ["--no-plugin"]))
    home.take_ctx_off_the_path()

    for writes in (True, False, True):
        saving = [lambda asked: write(notes_file(asked), "A subagent's notes.")] if writes else []
        api.script(call(), call(size=120_000), *saving, Reply(), lane="subagent")
    evening = [
        *work(0, call("cat service.txt")),
        *work(1),
        *work(2, delegate(isolation="worktree")),
        *work(3, delegate(subagent_type="Explore")),
        *work(4, enter_worktree()),
        *work(5, delegate()),
    ]
    claude.ask(*evening, prompt=INSTRUCTION, flags=["--output-format", "json"])
    session = json.loads(claude.output.stdout)["session_id"]
    night = [step for context in range(6, 10) for step in work(context)]
    night.append(lambda asked: quick_call(f"{recall_command(asked)} staging port"))
    claude.ask(*night, prompt="Carry on until morning.", flags=["--resume", session])

    summaries = api.lane("compaction")
    assert len(summaries) == 10 and asked.read_text() == ""
    assert all(earlier_messages(summary)[0] == INSTRUCTION for summary in summaries[1:])
    assert earlier_messages(summaries[-1]) == [INSTRUCTION, "Carry on until morning."]
    assert "48213" in api.last.new_text and "48213" not in api.main[-2].text
    assert sum("created successfully" in request.new_text for request in api.lane("subagent")) == 2

    edges = pairwise([-1, *(summary.number for summary in summaries), len(api.requests)])
    contexts = [[request for request in api.main if start < request.number < end] for start, end in edges]
    for ended, requests in enumerate(contexts[1:]):
        opening = requests[0].text.rpartition(JUST_COMPACTED)[2]
        returned = [context for context in CONTEXTS if notes_of(context) in opening]
        assert returned == ([ended] if ended in WITH_NOTES else [])
        assert (CURRENT_NOTES in opening) == (ended in WITH_NOTES) != (OLDER_NOTES in opening)
    for requests in contexts:
        for before, after in pairwise(requests):
            assert said(after)[: len(before.messages)] == said(before) and EARLIER not in after.text

    [transcript] = home.path.glob(f".claude/projects/*/{session}.jsonl")
    sizes = [sum(len(text.encode()) + WRAPPING for text in texts) for texts in injected(transcript)]
    print("Bytes injected in each context:", sizes)
    assert len(sizes) == len(CONTEXTS) and 4000 < max(sizes) <= 6000
