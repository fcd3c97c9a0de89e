# SPDX-License-Identifier: MIT
"""The little of man(7) that the generated pages need."""

import os
import time


def escape(text):
    """Makes any text stand for itself."""
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"):
        text = text.replace(plain, escaped)
    return "\n".join(r"\&" + line if line.startswith(".") else line
                     for line in text.split("\n"))


def verbatim(text):
    return f".PP\n.nf\n{escape(text.expandtabs())}\n.fi"


def references(pages):
    """pages are pairs of a name and a section."""
    return ",\n".join(rf".BR \%{escape(name)} ({section})" for name, section in pages)


def page(names, section, summary, version, parts):
    """parts are pairs of a heading and its roff. Empty ones are left out."""
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    lines = [f'.TH {names[0].upper()} {section} {time.strftime("%F", date)} '
             f'"tagwire {version}"', ".nh", ".ad l",
             ".SH NAME", rf"{', '.join(names)} \- {escape(summary)}"]
    for heading, body in parts:
        if body:
            lines += [f".SH {heading}", body.removeprefix(".PP\n")]
    return "\n".join(lines) + "\n"
