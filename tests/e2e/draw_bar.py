"""Redraws docs/bar.svg from the real host's screen: `scripts/e2e draw_bar.py`."""

import re
from html import escape

from harness.claude import OPUS, call
from harness.home import CHECKOUT

CELL, ROW, MARGIN = 9, 44, 18
# Background, text, and the terminal's red, green, yellow, blue, magenta and cyan.
THEMES = {
    "dark": ("#1e1e1e", "#cccccc", ["#f14c4c", "#0dbc79", "#e5e510", "#3b8eea", "#d670d6", "#11a8cd"]),
    "light": ("#ffffff", "#333333", ["#cd3131", "#107c10", "#949800", "#0451a5", "#bc05bc", "#0598bc"]),
}


def test_draw_the_bar(claude, home):
    home.run("git", "init", "--initial-branch", "main")
    home.write(home.project / "parser.rs", "")
    home.run("git", "add", ".")
    claude.install()
    home.configure("providers.cost.session_budget", "10")
    home.configure("providers.cost.enabled", "true")
    bars = {theme: list(spans(capture(claude, theme))) for theme in THEMES}
    (CHECKOUT / "docs/bar.svg").write_text(draw(bars))


def capture(claude, theme):
    claude.set_up(theme=theme)
    conversation = claude.open(model=OPUS)
    conversation.ask(call(), call(size=117_000))
    conversation.terminal.wait_for("32%")
    conversation.terminal.wait_for("main*")
    [line] = [line for line in conversation.terminal.screen("-e").splitlines() if "32%" in line]
    return line.replace("  ", "", 1)


def spans(line):
    """The line's text in runs, each with its colour (a number in the 256-colour palette) and weight."""
    colour, weight = None, None
    for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", line.strip()):
        for code in re.findall(r"38;5;\d+|\d+", codes):
            if code.startswith("38;") or re.fullmatch("3[0-7]", code):
                colour = int(code.removeprefix("38;5;") if ";" in code else code[1])
            colour = None if code in ("0", "39") else colour
            weight = {"0": None, "22": None, "1": "bold", "2": "faint"}.get(code, weight)
        if text:
            yield text, colour, weight


def paint(colour, default, palette):
    if colour is None:
        return default
    if colour < 16:
        return palette[colour % 8 - 1]
    cube = [0, 95, 135, 175, 215, 255]
    levels = [8 + 10 * (colour - 232)] * 3 if colour >= 232 else [cube[(colour - 16) // n % 6] for n in (36, 6, 1)]
    return "#" + bytes(levels).hex()


def draw(bars):
    width = 2 * MARGIN + CELL * max(sum(len(text) for text, _, _ in runs) for runs in bars.values())
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{ROW * len(THEMES)}" font-size="15"'
        ' font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace">',
        "<title>ctx's status bar in Claude Code, on a dark and a light terminal</title>",
    ]
    for row, (theme, runs) in enumerate(bars.items()):
        background, default, palette = THEMES[theme]
        lines.append(f'<rect y="{row * ROW}" width="{width}" height="{ROW}" fill="{background}"/>')
        column = 0
        for text, colour, weight in runs:
            style = {"bold": ' font-weight="bold"', "faint": ' opacity="0.6"'}.get(weight, "")
            for word in re.finditer(r"\S+", text):
                lines.append(
                    f'<text x="{MARGIN + CELL * (column + word.start())}" y="{row * ROW + 27}"'
                    f' textLength="{CELL * len(word[0])}" fill="{paint(colour, default, palette)}"{style}>'
                    f"{escape(word[0])}</text>"
                )
            column += len(text)
    return "\n".join([*lines, "</svg>\n"])
