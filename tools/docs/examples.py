# SPDX-License-Identifier: MIT
"""Finds the examples in the README and the manual, so that the tests run them.

usage: examples.py extract DIRECTORY   write the C and configuration examples there
       examples.py commands WAY        print "HOST COMMAND" for those run that way
       examples.py check PACKAGE...    fail if any example is run by nothing

Documentation/testing.rst has the rules.
"""

import fnmatch
import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

WAYS = Path("tools/docs/commands")
SELFTESTS = Path("tools/testing/selftests/tagwire")
PROOF = Path("tools/packaging/proof/guest")

FENCED = re.compile(r"^```(?P<language>\w*)\n(?P<text>(?s:.*?))^```$", re.M)
LITERAL = re.compile(
    r"^(?P<indent> *)(?:\.\. (?:code-block|code|sourcecode):: *(?P<language>\S*)"
    r"|(?!\.\. | ).*::)\n(?: +:name: (?P<name>\S+)\n)?(?: +:\w+:.*\n)*\n+"
    r"(?P<text>(?:(?P=indent) .*\n+)+)", re.M)
PROMPT = re.compile(r"^(\w*)\$ (.*)", re.M)


@dataclass
class Example:
    place: str
    language: str
    name: str
    text: str


def examples():
    for path in [Path("README.md"), *sorted(Path("Documentation").rglob("*.rst"))]:
        text = path.read_text()
        for block in (FENCED if path.suffix == ".md" else LITERAL).finditer(text):
            line = text.count("\n", 0, block.start("text")) + 1
            yield Example(f"{path}:{line}", block["language"] or "sh",
                          block.groupdict().get("name"),
                          textwrap.dedent(block["text"]).strip() + "\n")


def commands():
    """Triples of a place, a host and a command. After a prompt, other lines are output."""
    for example in examples():
        if example.language not in ("sh", "console"):
            continue
        text = re.sub(r" *\\\n *", " ", example.text)
        for host, line in PROMPT.findall(text) or [("", line) for line in text.split("\n")]:
            command = re.sub(r"(^| +)# .*", "", line)
            if command:
                yield example.place, host or "host1", command


def ways():
    lines = WAYS.read_text().splitlines()
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


def way_of(command):
    return next((way for way, pattern in ways() if fnmatch.fnmatchcase(command, pattern)),
                "guest")


def extract(directory):
    """Definitions at the top of a C example go to a file of their own."""
    for number, example in enumerate(examples()):
        if example.language == "cfg":
            Path(directory, f"{number}.conf").write_text(example.text)
        if example.language != "c" or not example.name:
            continue
        top = re.match(r"(?s)((static |struct \w+ {).*^}\n)?", example.text, re.M)[0]
        if top:
            Path(directory, f"{example.name}.top.inc").write_text(top)
        Path(directory, f"{example.name}.inc").write_text(example.text[len(top):])


def print_commands(way):
    for host, command in dict.fromkeys(triple[1:] for triple in commands()):
        if way_of(command) == way:
            print(host, command)


def named_packages(command):
    return set(command.partition(" install ")[2].partition(" linux-headers-")[0].split())


def problems(packages):
    tests = "".join(path.read_text() for path in SELFTESTS.glob("*_test.c"))
    for example in examples():
        if example.language not in ("c", "cfg", "console", "sh", "text"):
            yield f"{example.place}: no test runs {example.language}; output is \"text\""
        if example.language == "c" and f'#include "examples/{example.name}.inc"' not in tests:
            yield f"{example.place}: needs a :name:, and a selftest that includes examples/NAME.inc"

    found = list(commands())
    for place, _, command in found:
        if way_of(command) == "install" and command not in PROOF.read_text():
            yield f"{place}: {PROOF} does not run: {command}"
        if way_of(command) == "depends" and named_packages(command) != set(packages):
            yield f"{place}: the Makefile's PACKAGES are: {' '.join(packages)}"
    for _, pattern in ways():
        if not any(fnmatch.fnmatchcase(command, pattern) for _, _, command in found):
            yield f"{WAYS}: no example is like: {pattern}"


def check(*packages):
    sys.exit("\n".join(problems(packages)) or None)


if __name__ == "__main__":
    {"extract": extract, "commands": print_commands, "check": check}[sys.argv[1]](*sys.argv[2:])
