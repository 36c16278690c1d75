#!/usr/bin/env python3
"""usage: try-release.py TARGET BINARY

Packages a Linux binary, serves the folder on loopback, and takes it from `curl | sh` to `--purge` in a scratch home.
"""

import functools
import http.server
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

target, binary = sys.argv[1:]
with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as home:
    subprocess.run(
        [Path(__file__).parents[1] / "package", "--archives-only", release, f"{target}={binary}"], check=True
    )
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=release)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), files)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    variables = {"HOME": home, "PATH": f"{home}/.local/bin:/usr/bin:/bin", "CTX_RELEASE_URL": url}
    for command, saying in [
        (f"curl -fsSL {url}/install.sh | sh -s -- --yes --host claude", "Installed and checked"),
        ("""echo '{"session_id":"s","hook_event_name":"SessionStart"}' | ctx hook claude""", "additionalContext"),
        ("ctx update --force", "Reinstalled"),
        ("ctx uninstall --yes --purge", "Uninstalled"),
    ]:
        ran = subprocess.run(command, shell=True, cwd=home, env=variables, capture_output=True, text=True, check=False)
        if ran.returncode != 0 or saying not in ran.stdout:
            sys.exit(f"error: `{command}` did not say {saying!r}:\n{ran.stdout}{ran.stderr}")
    if left := [str(path) for path in Path(home).rglob("*") if path.is_file()]:
        sys.exit(f"error: the purge left {left}")
