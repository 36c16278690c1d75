"""Reads what ctx told the model."""

import re
from dataclasses import dataclass

from .system import ROOT

GUIDELINES = "# Your context budget"
JUST_COMPACTED = "[context: just compacted."


@dataclass
class Notice:
    text: str

    @property
    def percent(self):
        found = re.match(r"\[context: (\d+)% used", self.text)
        return found and int(found[1])

    @property
    def tokens(self):
        """What a notice gives when it has no percentage."""
        found = re.match(r"\[context: ([\d.]+)k tokens used", self.text)
        return found and float(found[1]) * 1000

    @property
    def is_full(self):
        return "%/tool" in self.text and "tokens left" in self.text

    @property
    def effort(self):
        found = re.search(r"effort: \w+\((\w+)\)", self.text)
        return found and found[1]


def find_notices(text):
    return [Notice(found) for found in re.findall(r"\[context: \d[^\]]*\]", text)]


def error(request, limit):
    """How far the request's one notice is from the truth, in points."""
    assert request.notice.percent is not None, f"no percentage in {request}"
    return request.notice.percent - 100 * request.tokens / limit


def assert_true(request, limit):
    assert abs(error(request, limit)) <= 1, f"{request} is at {request.tokens / limit:.1%} of {limit}"


def assert_true_or_tokens(request, limit):
    if request.notice.percent is None:
        assert abs(request.notice.tokens - request.tokens) <= limit / 100, request
    else:
        assert_true(request, limit)


def assert_silent(requests):
    assert requests, "the prompt did not reach the API"
    for request in requests:
        assert "[context:" not in request.new_text and GUIDELINES not in request.new_text, request


def notes_file(request):
    """The file that a checkpoint message names."""
    found = re.search(rf"Checkpoint at \d+%: .*?({ROOT}\S.*?\.md)", request.new_text)
    return found and found[1]
