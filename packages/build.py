"""Makes npm packages, wheels and a Homebrew formula from the archives in a release folder.

scripts/package-for-registries runs this, and says how to use it.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
NAME, VERSION, REPOSITORY = CRATE["name"], CRATE["version"], CRATE.get("repository")


@dataclass(frozen=True)
class Platform:
    """`system` and `processor` are in Node's words."""

    system: str
    processor: str
    wheel_tags: str
    needs_glibc: bool = False

    @property
    def npm_name(self) -> str:
        # npm's spam filter often refuses a new name that has `win32` in it.
        return f"{NAME}-{self.system.replace('win32', 'windows')}-{self.processor}"

    @property
    def runs_on(self) -> list[str]:
        # Windows on Arm emulates x64.
        return [self.processor, "arm64"] if self.system == "win32" else [self.processor]


def static_linux(processor: str) -> str:
    """A static binary needs no C library, so it gets the tags of both."""
    return ".".join(f"{tag}_{processor}" for tag in ["manylinux_2_17", "manylinux2014", "musllinux_1_1"])


# Of two targets for one system and processor, the first is used.
PLATFORMS = {
    "x86_64-unknown-linux-musl": Platform("linux", "x64", static_linux("x86_64")),
    "aarch64-unknown-linux-musl": Platform("linux", "arm64", static_linux("aarch64")),
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "linux_x86_64", needs_glibc=True),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "linux_aarch64", needs_glibc=True),
    "x86_64-apple-darwin": Platform("darwin", "x64", "macosx_10_12_x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64", "win_amd64.win_arm64"),
    "x86_64-pc-windows-gnu": Platform("win32", "x64", "win_amd64.win_arm64"),
}

Builds = dict[Platform, Path]


def find_builds(release: Path) -> Builds:
    builds: Builds = {}
    for target, platform in PLATFORMS.items():
        archive = release / f"ctx-{VERSION}-{target}.tar.gz"
        is_served = any((other.system, other.processor) == (platform.system, platform.processor) for other in builds)
        if archive.exists() and not is_served:
            builds[platform] = archive
    return builds


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def unpack_binary(platform: Platform, archive: Path, folder: Path, registry: str) -> None:
    program = "ctx.exe" if platform.system == "win32" else "ctx"
    with tarfile.open(archive) as files:
        write(folder / program, files.extractfile(program).read())
    (folder / program).chmod(0o755)
    # From this label ctx knows that the binary is a package's (src/setup/package.rs).
    write(folder / "ctx-package.json", json.dumps({"version": 1, "registry": registry}) + "\n")


def run(program: str, *arguments: str | Path) -> None:
    found = shutil.which(program) or sys.exit(f"error: making the packages needs {program}, which is not on PATH")
    if subprocess.run([found, *arguments], stdout=subprocess.DEVNULL, check=False).returncode != 0:
        sys.exit(f"error: `{program} {' '.join(map(str, arguments))}` failed")


def page(runner: str, installer: str, runtime: str) -> str:
    """What a registry shows. The README would not do: it has other commands, and links that work only in the source."""
    text = (HERE / "page.md").read_text(encoding="utf-8")
    text = text.replace("@run@", runner).replace("@install@", installer).replace("@runtime@", runtime)
    return f"{text}\nThe manual and the source are at <{REPOSITORY}>.\n" if REPOSITORY else text


def npm_packages(builds: Builds, work: Path, out: Path) -> None:
    def pack(name: str, fields: dict[str, object]) -> None:
        shared = {"name": name, "version": VERSION, "license": CRATE["license"]}
        repository = {"repository": {"type": "git", "url": f"git+{REPOSITORY}.git"}} if REPOSITORY else {}
        write(work / name / "package.json", json.dumps(shared | repository | fields, indent=2) + "\n")
        shutil.copy(ROOT / "LICENSE", work / name)
        run("npm", "pack", work / name, "--loglevel=error", "--cache", work / "cache", "--pack-destination", out)

    for platform, archive in builds.items():
        name = platform.npm_name
        unpack_binary(platform, archive, work / name / "bin", "npm")
        write(work / name / "README.md", f"This is a part of `{NAME}`. To get ctx, run `npx {NAME} install`.\n")
        fields = {
            "description": f"The binary of {NAME} for {platform.system} on {platform.processor}",
            "os": [platform.system],
            "cpu": platform.runs_on,
            # Yarn would otherwise leave the binary in a zip file.
            "preferUnplugged": True,
        }
        pack(name, fields | ({"libc": ["glibc"]} if platform.needs_glibc else {}))

    write(work / NAME / "README.md", page("npx", "npm install -g", "Node"))
    shutil.copy(HERE / "npm" / f"{NAME}.js", work / NAME)
    fields = {
        "description": CRATE["description"],
        "keywords": CRATE["keywords"],
        # No command is named ctx, so that name always means the installed copy.
        "bin": {NAME: f"{NAME}.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {platform.npm_name: VERSION for platform in builds},
    }
    pack(NAME, fields)


def wheels(builds: Builds, work: Path, out: Path) -> None:
    module, version = NAME.replace("-", "_"), Version(VERSION)
    headers = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {version}",
        f"Summary: {CRATE['description']}",
        f"Keywords: {','.join(CRATE['keywords'])}",
        f"License-Expression: {CRATE['license']}",
        "License-File: LICENSE",
        "Requires-Python: >=3.8",
        "Description-Content-Type: text/markdown",
        *([f"Project-URL: Repository, {REPOSITORY}"] if REPOSITORY else []),
    ]
    for platform, archive in builds.items():
        folder = work / platform.wheel_tags
        about = folder / f"{module}-{version}.dist-info"
        tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platform.wheel_tags.split("."))
        unpack_binary(platform, archive, folder / module / "bin", "pypi")
        write(folder / module / "__init__.py", "")
        write(folder / module / "__main__.py", (HERE / "pypi" / "__main__.py").read_bytes())
        write(about / "METADATA", "\n".join([*headers, "", page("uvx", "pip install", "Python")]))
        write(about / "WHEEL", f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n{tags}")
        write(about / "entry_points.txt", f"[console_scripts]\n{NAME} = {module}.__main__:main\n")
        write(about / "licenses" / "LICENSE", (ROOT / "LICENSE").read_bytes())
        run(sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", out)


def ruby_block(opening: str, lines: list[str]) -> list[str]:
    return [f"{opening} do", *(f"  {line}" for line in lines), "end"] if lines else []


def ruby_call(method: str, text: str) -> str:
    return f"{method} " + json.dumps(text, ensure_ascii=False).replace("#", r"\#")


def formula(builds: Builds, address: str) -> str | None:
    """None if no build is for a system that Homebrew runs on."""

    def download(platform: Platform) -> list[str]:
        archive = builds[platform]
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        lines = [ruby_call("url", f"{address}/{archive.name}"), ruby_call("sha256", checksum)]
        return ruby_block("on_arm" if platform.processor == "arm64" else "on_intel", lines)

    def on_system(block: str, system: str) -> list[str]:
        return ruby_block(block, [line for it in builds if it.system == system for line in download(it)])

    def indented(lines: list[str]) -> str:
        return "\n".join(f"  {line}" for line in lines)

    about = {"desc": CRATE["description"], "homepage": REPOSITORY, "version": VERSION, "license": CRATE["license"]}
    systems = [lines for lines in [on_system("on_macos", "darwin"), on_system("on_linux", "linux")] if lines]
    text = (HERE / "homebrew" / f"{NAME}.rb").read_text(encoding="utf-8")
    text = text.replace("@about@", indented([ruby_call(key, value) for key, value in about.items() if value]))
    return text.replace("@downloads@", "\n\n".join(map(indented, systems))) if systems else None


def main(release: Path) -> None:
    builds, out = find_builds(release), release / "packages"
    if not builds:
        sys.exit(
            f"error: {release} has no archive of ctx {VERSION} for a platform that the registries serve\n"
            f"hint: run scripts/package with --archives-only, or for one of {', '.join(PLATFORMS)}"
        )
    for registry, make in [("npm", npm_packages), ("pypi", wheels)]:
        # Whatever is in this folder gets published, so nothing of an earlier run may stay.
        shutil.rmtree(out / registry, ignore_errors=True)
        (out / registry).mkdir(parents=True)
        with tempfile.TemporaryDirectory() as work:
            make(builds, Path(work), out / registry)
    address = os.environ.get("CTX_ARCHIVE_URL") or os.environ.get("CTX_BUILD_RELEASE_URL") or release.as_uri()
    if text := formula(builds, address.rstrip("/")):
        write(out / "homebrew" / f"{NAME}.rb", text)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
