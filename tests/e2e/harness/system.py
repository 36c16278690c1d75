"""The system under test: how a program is started there, and how a path is spelt.

It is this machine's, or Windows under Wine. There the tests themselves still run on Linux, whose files are on drive Z.
"""

import functools
import json
import os
import socket
import subprocess
from pathlib import Path, PurePath, PureWindowsPath

WINE = os.environ.get("E2E_WINE")
IS_WINDOWS = bool(WINE) or os.name == "nt"
EXE = ".exe" if IS_WINDOWS else ""
PATH_SEPARATOR = ";" if IS_WINDOWS else ":"
# A pattern for the start of an absolute path.
ROOT = r"[A-Z]:[\\/]" if IS_WINDOWS else "/"


def spell(path):
    """A path as programs know it. Text is left as it is."""
    if WINE and isinstance(path, PurePath):
        return str(PureWindowsPath("Z:", path) if path.is_absolute() else PureWindowsPath(path))
    return str(path)


def spell_with_slashes(path):
    """A path that every shell takes in quotes, and that Claude Code keeps its projects under."""
    return spell(path).replace("\\", "/") if IS_WINDOWS else spell(path)


def run(command, cwd, env, timeout):
    """Runs a program of the system under test to its end, with nothing to read and only the variables `env`."""
    command = list(map(spell, command))
    if not IS_WINDOWS:
        return run_here(command, cwd, env, timeout)
    connection, _ = windows_launcher().accept()
    with connection, connection.makefile("rb") as answer:
        job = {"command": command, "cwd": spell(cwd), "env": env, "timeout": timeout * 1000}
        connection.sendall(json.dumps(job).encode() + b"\n")
        done = json.load(answer)
    assert not done["fault"], f"{command} did not run to its end: {done['fault']}\n{done['stdout']}"
    return subprocess.CompletedProcess(command, done["code"], done["stdout"], done["stderr"])


def run_here(command, cwd, env, timeout):
    """Runs a program of the machine that the tests are on."""
    return subprocess.run(
        command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout
    )


@functools.cache
def windows_launcher():
    """Starts launcher.mjs, which ends with this process. Returns the socket that it connects to."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(120)
    script, port = Path(__file__).with_name("launcher.mjs"), listener.getsockname()[1]
    command = [*([WINE] if WINE else []), os.environ["E2E_NODE"], spell(script), str(port)]
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return listener
