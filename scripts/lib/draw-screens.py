"""usage: draw-screens.py SCREENS PICTURES

Draws each NAME.ansi in the folder SCREENS as NAME.svg in the folder PICTURES.
"""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

# Every picture has the same width, so that a page shows them all at one scale.
COLUMNS = 96
# Black, red, green, yellow, blue, magenta, cyan and white.
PALETTE = ["1e1e1e", "f14c4c", "23d18b", "e5e510", "3b8eea", "d670d6", "29b8db", "dddddd"]
# Rich's own template fetches a font from the web.
TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
text {{ font-size: {char_height}px; font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}{matrix}</g>
</svg>
"""


def draw(screen: str, name: str) -> str:
    colours = [tuple(bytes.fromhex(colour)) for colour in PALETTE]
    theme = TerminalTheme(background=colours[0], foreground=colours[-1], normal=colours)
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(screen.rstrip()), no_wrap=True)
    return console.export_svg(title="", theme=theme, code_format=TEMPLATE, unique_id=name)


def main(screens: Path, pictures: Path) -> None:
    pictures.mkdir(exist_ok=True)
    for screen in sorted(screens.glob("*.ansi")):
        picture = pictures / f"{screen.stem}.svg"
        picture.write_text(draw(screen.read_text(encoding="utf-8"), screen.stem), encoding="utf-8")
        print(picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
