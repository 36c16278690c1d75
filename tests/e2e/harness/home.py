"""A scratch home with one project, and the only environment that programs get."""

import json
import os
import sys
from pathlib import Path

from . import system
from .system import EXE, IS_WINDOWS, PATH_SEPARATOR, spell
from .terminal import Terminal

CHECKOUT = Path(__file__).resolve().parents[3]

# The tests' commands keep to what sh and PowerShell both have, and to these.
UNIX_PROGRAMS_IN_POWERSHELL = {
    "true": "",
    "false": "exit 1",
    "seq": '(1..$args[0]) -join "`n"',
    "touch": "New-Item -Force $args[0] | Out-Null",
}


class Home:
    def __init__(self, root):
        self.root = root
        # The space tests every command's quoting, and the accent tests Windows' code pages.
        self.path = root / ("Zoë Li" if IS_WINDOWS else "my home")
        self.project = self.path / "project"
        self.binary = self.path / f".local/bin/ctx{EXE}"
        self.ctx_program = Path(os.environ["E2E_CTX"])
        self._programs = root / "bin"
        self._node_scripts = {}
        self._terminals = []
        # Put before every command.
        self.prefix = []
        self.timeout_seconds = 300
        for folder in (self.project, self._programs, root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {"CTX_TEST_PANICS": spell(root / "panics")}
        if IS_WINDOWS:
            self._furnish_for_windows()
        else:
            self._furnish_for_unix()
        self.link("node", os.environ["E2E_NODE"])

    def _furnish_for_unix(self):
        self.env |= {
            "HOME": str(self.path),
            "PATH": f"{self.binary.parent}:{self._programs}:/usr/bin:/bin",
            "TMPDIR": str(self.root / "tmp"),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        }

    def _furnish_for_windows(self):
        folders = {
            "USERPROFILE": self.path,
            "APPDATA": self.path / "AppData/Roaming",
            "LOCALAPPDATA": self.path / "AppData/Local",
            "TEMP": self.root / "tmp",
            "TMP": self.root / "tmp",
        }
        for name, folder in folders.items():
            folder.mkdir(parents=True, exist_ok=True)
            self.env[name] = spell(folder)
        search = self.binary.parent, self._programs, Path(os.environ["E2E_PWSH"]).parent
        self.env |= {
            "HOMEDRIVE": spell(self.path)[:2],
            "HOMEPATH": spell(self.path)[2:],
            "PATH": PATH_SEPARATOR.join(map(spell, search)),
            # ctx asks Windows for its folders, and would be given those of the real account.
            "CTX_HOME": spell(self.path / "AppData/Local/ctx-aware"),
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
        }
        for name, source in UNIX_PROGRAMS_IN_POWERSHELL.items():
            self.add_powershell_script(name, source)

    def link(self, name, program):
        """Puts a program on PATH."""
        if IS_WINDOWS and Path(program).suffix == ".js":
            # This is npm's way. Arguments would not survive it, so `run` starts Node itself.
            self.write(self._programs / f"{name}.cmd", f'@node "{spell(Path(program))}" %*\r\n')
            self._node_scripts[name] = ["node", Path(program)]
        else:
            (self._programs / f"{name}{EXE}").unlink(missing_ok=True)
            (self._programs / f"{name}{EXE}").symlink_to(Path(program))

    def add_script(self, name, source):
        """Puts a shell script on PATH."""
        (self._programs / name).unlink(missing_ok=True)
        self.write(self._programs / name, f"#!/bin/sh\n{source}\n").chmod(0o755)

    def add_powershell_script(self, name, source):
        self.write(self._programs / f"{name}.ps1", source)

    def take_ctx_off_the_path(self):
        self.env["PATH"] = self.env["PATH"].partition(PATH_SEPARATOR)[2]

    def write(self, path, content):
        path = self.path / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), newline="")
        return path

    def run(self, program, *arguments, check=True):
        """A `Path` among the arguments is spelt for the system under test."""
        command = [*self.prefix, *self._node_scripts.get(program, [program]), *arguments]
        done = system.run(command, self.project, self.env, self.timeout_seconds)
        return succeeded(done) if check else done

    def ctx(self, *arguments, check=True):
        return self.run(self.ctx_program, *arguments, check=check).stdout

    def configure(self, key, value):
        self.ctx("config", "set", key, value)

    def status(self, *arguments):
        return json.loads(self.ctx("status", "--json", *arguments))

    def findings(self, *flags):
        return json.loads(self.ctx("doctor", "--json", *flags, check=False))["findings"]

    def complaints(self, *flags):
        """Doctor's warnings and problems, by id."""
        return {finding["id"]: finding for finding in self.findings(*flags) if finding["severity"] != "ok"}

    def git(self, *arguments):
        """Runs this machine's git, since Wine has none."""
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        env = os.environ | {"HOME": str(self.path)}
        return succeeded(system.run_here(command, self.project, env, self.timeout_seconds))

    def open_terminal(self, *command):
        self._terminals.append(Terminal(self, self.root / f"tmux{len(self._terminals)}", command))
        return self._terminals[-1]

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        # To the host a panic is only silence. A release build leaves no mark but its log.
        # A host that is still exiting removes its lock folders, which `os.walk` skips and `rglob` fails on.
        logs = [Path(folder, "errors.log") for folder, _, names in os.walk(self.path) if "errors.log" in names]
        logged = [log for log in logs if "panicked" in log.read_text()]
        marked = list(self.root.glob("panics/*"))
        assert not logged + marked, "a hook panicked"


def succeeded(done):
    assert done.returncode == 0, f"{done.args} failed:\n{done.stdout}\n{done.stderr}"
    return done
