# SPDX-License-Identifier: MIT
"""Sphinx's settings. "make docs" passes the version."""

from docutils import nodes
from sphinx import addnodes

project = "tagwire"
html_show_copyright = False
# A literal block holds commands, unless it says otherwise. The tests run them.
highlight_language = "none"
# Options keep their two hyphens.
smartquotes = False
nitpicky = True

man_pages = [
    (page, name, summary, [], section)
    for page, name, section, summary in [
        ("configuration", "tagwire.conf", 5, "rails and module parameters of a node"),
        ("programming", "tagwire", 7, "endpoints, matching, completions and errors"),
        ("access", "tagwire-access", 7, "remote memory and the rules of order"),
        ("counters", "tagwire-counters", 7, "counters and triggered operations"),
        ("active", "tagwire-active", 7, "active messages"),
        ("mpi", "tagwire-mpi", 7, "MPI, the Open MPI component and the libfabric provider"),
    ]
]
man_make_section_directory = True


def name_links(doctree):
    """A link to another page gives the name that man takes."""
    names = {page: f"{name}({section})" for page, name, _, _, section in man_pages}
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link["reftype"] == "doc":
            page = link["reftarget"]
            link.replace_self(nodes.strong(text=names.get(page, f"{page}.rst")))


def as_list(table):
    """One item for each row, because few tables fit a terminal."""
    rows = [list(row.children) for row in table.findall(nodes.row)]
    headings = rows.pop(0) if any(table.findall(nodes.thead)) else []
    items = nodes.definition_list()
    for first, *cells in rows:
        text = nodes.paragraph()
        for column, cell in enumerate(cells, 1):
            if not cell.children:
                continue
            if text.children:
                text += nodes.Text("; ")
            if len(cells) > 1 and column < len(headings):
                text += nodes.emphasis(text=f"{headings[column].astext()}: ")
            text += [node for paragraph in cell.children for node in paragraph.children]
        term = nodes.term(text=" ".join(first.astext().split()))
        items += nodes.definition_list_item("", term, nodes.definition("", text))
    return items


def adapt_to_man(app, doctree):
    if app.builder.name == "man" and app.env.docname in [page[0] for page in man_pages]:
        name_links(doctree)
        for table in list(doctree.findall(nodes.table)):
            table.replace_self(as_list(table))


def setup(app):
    app.connect("doctree-read", adapt_to_man)
