# SPDX-License-Identifier: MIT
"""Writes section 3 of the manual from the comments in the public headers.

usage: function_pages.py DIRECTORY VERSION FILE...

The FILEs are headers, and the version scripts that say what is exported.
Documentation/testing.rst describes the comments. It fails if an exported
function has no page, or a page lacks something.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import roff

# Exported for inline functions and for tagwire's other libraries only.
INTERNAL = re.compile(r"tgw_(slow|layer)_")
# A comment, and the declarations after it up to an empty line.
BLOCK = re.compile(r"^/\*\*\n((?: \*(?:[ \t].*)?\n)+) \*/\n((?:.+\n)+)", re.M)
FLAG = re.compile(r"^/\* (.*) \*/\n#define (TGW_\w+) ", re.M)
TAKES_MEMORY = re.compile(r"\*(buffer|iov|atomic|pending)\b|\*memory,")
LABELS = "Flags", "Buffers", "Threads", "Return"
ONE_THREAD = "One thread at a time may use an endpoint."

problems = []


@dataclass
class Block:
    header: Path
    name: str
    summary: str
    paragraphs: list
    code: str

    def functions(self):
        return re.findall(r"^\w[^(\n]*\b(tgw_\w+)\(", self.code, re.M)

    def labelled(self, label):
        return next((text.removeprefix(f"{label}: ") for text in self.paragraphs
                     if text.startswith(f"{label}: ")), "")

    def complain(self, text):
        problems.append(f"{self.header}: {self.name}: {text}")


def read_blocks(header):
    for comment, code in BLOCK.findall(header.read_text()):
        title, _, body = re.sub(r"^ \* ?", "", comment, flags=re.M).partition("\n")
        name, _, summary = title.partition(" - ")
        yield Block(header, name.removesuffix("()"), summary,
                    body.strip().split("\n\n"), code.strip())


def markup(text):
    text = roff.escape(re.sub(r"\n\s+", "\n", text))
    text = re.sub(r"@(\w+)", r"\\fI\1\\fR", text)
    return re.sub(r"\b(tgw_\w+(?=\()|tagwire(?=\(\d)|TGW_\w+)", r"\\fB\1\\fR", text)


def items(pairs):
    return "\n".join(f".TP\n\\fB{roff.escape(term)}\\fR\n{markup(text)}"
                     for term, text in pairs)


def split_items(text, term):
    """The text before the first line that starts with a term, and the items."""
    first, *rest = re.split(rf"^({term}): ", text, flags=re.M)
    return first.strip(), [(a, b.strip()) for a, b in zip(rest[::2], rest[1::2])]


def flag_list(block, flags):
    pairs = []
    for pattern in re.findall(r"[\w*]+", block.labelled("Flags")):
        found = [pair for pair in flags if re.fullmatch(pattern.replace("*", ".*"), pair[0])]
        if not found:
            block.complain(f"{pattern} is not defined under a one-line comment")
        pairs += found
    return items(pairs)


def structure(block):
    _, members = split_items(block.paragraphs[0], r"@\w+")
    return "\n".join([f".SS {block.name}", roff.verbatim(block.code),
                      items((name[1:], text) for name, text in members),
                      *(".PP\n" + markup(text) for text in block.paragraphs[1:])])


def owner(struct, pages):
    """The page of a function in its summary, or else the first that takes it."""
    named = re.findall(r"(tgw_\w+)\(\)", struct.summary)[:1]
    for page in pages:
        if set(named) & set(page.functions()) or not named and f"{struct.name} " in page.code:
            return page
    return None


def check(page, known):
    text = "\n".join(page.paragraphs)
    functions = page.functions()
    if page.name not in functions or not page.summary:
        page.complain('the first line must be "FUNCTION() - summary"')
    for name in functions:
        if len(functions) > 1 and f"{name}()" not in text:
            page.complain(f"says nothing of {name}()")
    for name in set(re.findall(r"(tgw_\w+)\(\)", text)) - known:
        page.complain(f"names {name}(), which has no page")
    for name in set(re.findall(r"@(\w+)", text)):
        if not re.search(rf"\b{name}\b", page.code):
            page.complain(f"has no parameter {name}")
    returns = re.search(r"^(?!(TGW_INLINE )?void tgw_)\w.*\(", page.code, re.M)
    if returns and not page.labelled("Return"):
        page.complain('needs a "Return:" paragraph')
    if TAKES_MEMORY.search(page.code) and not page.labelled("Buffers"):
        page.complain('needs a "Buffers:" paragraph')


def synopsis(page):
    """Each prototype is filled to the reader's width."""
    cuda = page.header.name == "cuda.h"
    lines = [f".B #include <{'tagwire/cuda.h' if cuda else 'tagwire.h'}>"]
    code = re.sub(r"^#.*|TGW_INLINE ", "", page.code, flags=re.M)
    for prototype in code.split(";")[:-1]:
        words = " ".join(prototype.split()).replace(" ", r"\ ").replace(r",\ ", ", ")
        lines += [".HP 4", re.sub(r"(tgw_\w+)\(", r"\\fB\1\\fR(", words) + ";"]
    module = "tagwire-cuda" if cuda else "tagwire"
    return "\n".join([*lines, ".PP", roff.escape(f"Link with pkg-config --libs {module}.")])


def see_also(page, structs):
    names = set(re.findall(r"(tgw_\w+)\(\)", "\n".join(page.paragraphs)))
    names |= {home.name for struct, home in structs if home and f"{struct.name} " in page.code}
    topic = page.header.stem.replace("counter", "counters")
    topics = [(f"tagwire-{topic}", 7)] if topic in ("access", "active", "counters") else []
    return roff.references([*((name, 3) for name in sorted(names - set(page.functions()))),
                            ("tagwire", 7), *topics])


def render(page, version, flags, structs):
    result, errors = split_items(page.labelled("Return"), r"-E[A-Z0-9]+(?:, -E[A-Z0-9]+)*")
    prose = [".PP\n" + markup(text) for text in page.paragraphs
             if text.partition(":")[0] not in LABELS]
    prose += [structure(struct) for struct, home in structs if home is page]
    names = sorted(page.functions(), key=lambda name: name != page.name)
    return roff.page(names, 3, page.summary, version, [
        ("SYNOPSIS", synopsis(page)),
        ("DESCRIPTION", "\n".join(prose)),
        ("FLAGS", flag_list(page, flags)),
        ("BUFFERS", markup(page.labelled("Buffers"))),
        ("RETURN VALUE", markup(result)),
        ("ERRORS", items(errors)),
        ("THREADS", markup(page.labelled("Threads") or ONE_THREAD)),
        ("SEE ALSO", see_also(page, structs)),
    ])


def main(directory, version, *files):
    files = [Path(name) for name in files]
    headers = [path for path in files if path.suffix == ".h"]
    exported = {name for path in files if path.suffix == ".map"
                for name in re.findall(r"(tgw_\w+);", path.read_text())}
    flags = [(name, text) for path in headers for text, name in FLAG.findall(path.read_text())]
    blocks = [block for path in headers if "uapi" not in path.parts for block in read_blocks(path)]
    pages = [block for block in blocks
             if block.name.startswith("tgw_") and not INTERNAL.match(block.name)]
    structs = [(block, owner(block, pages)) for block in blocks if block.name.startswith("struct ")]
    known = {name for page in pages for name in page.functions()}

    problems.extend(f"{name}() is exported, and no comment in a header describes it"
                    for name in sorted(exported - known) if not INTERNAL.match(name))
    for page in pages:
        check(page, known)
        for name in page.functions():
            Path(directory, f"{name}.3").write_text(
                render(page, version, flags, structs) if name == page.name else
                f".so man3/{page.name}.3\n")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
