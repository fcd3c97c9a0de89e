# SPDX-License-Identifier: MIT
# Tables in reStructuredText. A row is its cells with "|" between them.

function row(cells)
{
	rows[++nr_rows] = cells
}

# Some awks count bytes.
function width_of(text)
{
	gsub(/µ|≤|≥/, "x", text)
	return length(text)
}

function times_of(text, n,    all)
{
	while (n-- > 0)
		all = all text
	return all
}

# Prints the rows so far, if there are any.
function table(title, heading,    columns, widths, cell, r, c, rule, line)
{
	if (!nr_rows)
		return
	rows[0] = heading
	columns = split(heading, cell, "|")
	for (r = 0; r <= nr_rows; r++)
		for (c = split(rows[r], cell, "|"); c; c--)
			if (width_of(cell[c]) > widths[c])
				widths[c] = width_of(cell[c])
	for (c = 1; c <= columns; c++)
		rule = rule (c > 1 ? "  " : "") times_of("=", widths[c])
	print title "\n" times_of("-", width_of(title)) "\n\n" rule
	for (r = 0; r <= nr_rows; r++) {
		split(rows[r], cell, "|")
		line = ""
		for (c = 1; c <= columns; c++)
			line = line cell[c] times_of(" ", widths[c] + 2 - width_of(cell[c]))
		sub(/ +$/, "", line)
		print line (r ? "" : "\n" rule)
	}
	print rule "\n"
	nr_rows = 0
}
