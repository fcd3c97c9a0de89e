# SPDX-License-Identifier: MIT
# Reads samples, "MEASURE CONTENDER VALUE", and has the arithmetic of every report.

BEGIN {
	MIB = 1048576
	# "raw/" is bare verbs.
	NOT_PEERS = "^(tagwire|control:|raw/)"
}

$1 == "machine" {
	machine = $2
	kernel = $3
	next
}

NF != 3 || $3 !~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/ {
	if (NF)
		print FILENAME ":" FNR ": not a sample: " $0 >"/dev/stderr"
	next
}

# Keeps each contender's samples in rising order.
{
	if (!($1 in contenders))
		measures[++nr_measures] = $1
	if (!(($1, $2) in count))
		contender[$1, ++contenders[$1]] = $2
	for (i = ++count[$1, $2]; i > 1 && sample[$1, $2, i - 1] > $3 + 0; i--)
		sample[$1, $2, i] = sample[$1, $2, i - 1]
	sample[$1, $2, i] = $3 + 0
}

function has(measure, name)
{
	return (measure, name) in count
}

function higher_wins(measure)
{
	return measure ~ /-(rate|bandwidth)(-[0-9]+)?$/
}

function beats(measure, a, b)
{
	return higher_wins(measure) ? a >= b : a <= b
}

# how is "best" or "median".
function figure(how, measure, name,    n)
{
	if (!has(measure, name))
		return 0
	n = count[measure, name]
	if (how == "best")
		return sample[measure, name, higher_wins(measure) ? n : 1]
	return (sample[measure, name, int((n + 1) / 2)] + sample[measure, name, int(n / 2) + 1]) / 2
}

function median(measure, name)
{
	return figure("median", measure, name)
}

function show(value)
{
	return sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : value >= 1 ? "%.2f" : "%.3f", value)
}

function bytes(size)
{
	return size >= MIB ? size / MIB " MiB" : size >= 1024 ? size / 1024 " KiB" : size " B"
}

# How many times the larger is the smaller.
function apart(a, b)
{
	return a > b ? a / b : b / a
}

# The contender with the best median among those that match, or else among all peers.
function rival(measure, among,    i, name, winner)
{
	winner = ""
	for (i = 1; (measure, i) in contender; i++) {
		name = contender[measure, i]
		if (among ? name !~ among : name ~ NOT_PEERS)
			continue
		if (winner == "" || !beats(measure, median(measure, winner), median(measure, name)))
			winner = name
	}
	return winner
}

# How many times a control differs from the peer that it repeats, or 0 without one.
function spread(measure,    i, name, twin, how, noise, times)
{
	for (i = 1; (measure, i) in contender; i++) {
		name = twin = contender[measure, i]
		if (!sub(/^control:/, "", twin) || !has(measure, twin))
			continue
		for (how = 0; how < 2; how++) {
			times = apart(figure(how ? "best" : "median", measure, name),
				      figure(how ? "best" : "median", measure, twin))
			if (times > noise)
				noise = times
		}
	}
	return noise + 0
}

# A target of 0 is none. A ratio that noise could have made of 1 is a tie.
function verdict(measure, ratio, target, noise,    word)
{
	if (!target)
		return apart(ratio, 1) <= noise ? "tie" : beats(measure, ratio, 1) ? "won" : "lost"
	word = beats(measure, ratio, target) ? "met" : "missed"
	if (apart(ratio, 1) <= noise)
		return apart(target, 1) <= noise ? "tie" : word ", tie"
	return apart(ratio, target) <= noise ? word ", within noise" : word
}
