"""Runs the binary in this package. Hooks never come through here."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> None:
    binary = str(Path(__file__).with_name("bin") / ("ctx.exe" if os.name == "nt" else "ctx"))
    command = [binary, *sys.argv[1:]]
    try:
        if os.name != "nt":
            os.execv(binary, command)
        # Windows cannot replace a process. Its console sends Ctrl-C to the binary too, which decides what it means.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    except OSError as error:
        sys.exit(f"error: could not run {binary}: {error.strerror}\nhint: install ctx-aware again")


if __name__ == "__main__":
    main()
