"""What the differential tests share. Each seed gives one setup, and the host's behaviour in it is the truth.

A test takes the limit that ctx claims and has the API report a size just under it, then one just over. If the host
goes on after the first and stops after the second, the true limit lies between them.
"""

import os
from dataclasses import dataclass

# How far under and over, as a share of the limit.
BRACKET = 0.01
MOST_POINTS = 2
LEAST_SHARE = 0.95


def seeds(usual):
    return range(int(os.environ.get("E2E_SETUPS") or usual))


@dataclass
class Tally:
    # Setups in which the hooks ran, and those of them that got a percentage.
    working: int = 0
    with_percentage: int = 0
    # Setups in which the host ran no hooks, and doctor had to say so.
    dead: int = 0
    notices: int = 0
    worst: float = 0

    def add(self, requests, limit):
        """Checks every percentage in `requests` against both ends of the bracket around `limit`."""
        told = [(notice.percent, request) for request in requests for notice in request.notices]
        told = [(percent, request) for percent, request in told if percent is not None]
        assert bool(told) == bool(limit), f"the limit is {limit}, and the model was told {told}"
        self.working += 1
        self.with_percentage += bool(told)
        self.notices += len(told)
        for percent, request in told:
            error = max(abs(percent - 100 * request.tokens / (limit * end)) for end in (1 - BRACKET, 1 + BRACKET))
            self.worst = max(self.worst, error)
            assert error <= MOST_POINTS, f"{request} is at {request.tokens / limit:.1%} of {limit}"

    def check(self):
        # A few chosen seeds say nothing about the share.
        if self.working * (1 - LEAST_SHARE) >= 1:
            assert self.with_percentage >= LEAST_SHARE * self.working, self
