# SPDX-License-Identifier: MIT
"""Writes tagwire(8), and a page for each of its commands, from their --help.

usage: command_page.py DIRECTORY VERSION PROGRAM CUDA-CHECK
"""

import re
import subprocess
import sys
from pathlib import Path

import roff

# A term and its explanation, which may go on in lines that are indented further.
ITEM = re.compile(r"^  (\S.*?)(?:  +|\n {4,})(.*(?:\n {4,}.*)*)\n?", re.M)


def help_text(*command):
    return subprocess.run([*command, "--help"], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def paragraph(text):
    parts, end = [], 0
    for item in [*ITEM.finditer(text), None]:
        plain = text[end:item.start() if item else None].rstrip()
        if re.search("^ ", plain, re.M):
            parts.append(roff.verbatim(plain))
        elif plain:
            parts.append(".PP\n" + roff.escape(plain))
        if item:
            parts.append(f".TP\n\\fB{roff.escape(item[1])}\\fR\n" +
                         roff.escape(" ".join(item[2].split())))
            end = item.end()
    return "\n".join(parts)


def page(name, summary, version, text, see_also):
    usage, *rest = re.sub(r"\n+(?=\S)", "\n\n", text.strip(), count=1).split("\n\n")
    if not usage.startswith("usage: ") or not rest:
        sys.exit(f"{name}: --help needs a usage and a description")
    forms = re.split(r"\n +(?=tagwire )", usage.removeprefix("usage: "))
    synopsis = "\n.br\n".join(roff.escape(" ".join(form.split())) for form in forms)
    return roff.page([name], 8, summary, version, [
        ("SYNOPSIS", synopsis),
        ("DESCRIPTION", "\n".join(map(paragraph, rest))),
        ("SEE ALSO", roff.references(see_also)),
    ])


def main(directory, version, program, cuda_check):
    overview = help_text(program)
    commands = re.findall(r"^  ([a-z]+) +(.*)", overview, re.M)
    if not commands:
        sys.exit(f"{program} --help lists no command")
    for command, summary in commands:
        name = f"tagwire-{command}"
        Path(directory, f"{name}.8").write_text(
            page(name, summary, version, help_text(program, command), [("tagwire", 8)]))
    Path(directory, "tagwire-cuda-check.8").write_text(
        page("tagwire-cuda-check", "check tagwire's use of the GPUs", version,
             help_text(cuda_check), [("tagwire", 8)]))
    others = [(f"tagwire-{command}", 8) for command, _ in commands]
    Path(directory, "tagwire.8").write_text(
        page("tagwire", "set up, inspect and measure tagwire", version, overview,
             [("tagwire.conf", 5), ("tagwire", 7), *others]))


if __name__ == "__main__":
    main(*sys.argv[1:])
