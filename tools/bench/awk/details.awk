# SPDX-License-Identifier: MIT
# Every contender's best and median, and the parts that have no peer.

function list(measure,    i, name)
{
	printf "\n%-58s %9s %9s %4s\n", measure, "best", "median", "runs"
	for (i = 1; i <= contenders[measure]; i++) {
		name = contender[measure, i]
		printf "  %-56s %9s %9s %4d\n", name, show(figure("best", measure, name)),
			show(median(measure, name)), count[measure, name]
	}
}

# Medians only. A bound of 0 is none.
function list_scale(title, measure, most,    i, name)
{
	measure = "scale-" measure
	if (!(measure in contenders))
		return
	printf "\n%-68s %9s %4s\n", title, "median", "runs"
	for (i = 1; i <= contenders[measure]; i++) {
		name = contender[measure, i]
		printf "  %-66s %9s %4d%s\n", name, show(median(measure, name)),
			count[measure, name], most ? "  <= " most ": " \
			(median(measure, name) <= most ? "met" : "missed") : ""
	}
}

function scale()
{
	list_scale("All-to-all of first messages, s", "seconds")
	list_scale("Queue pairs on one host at its end", "qps")
	list_scale("Ends of links that are up at its end", "links")
	list_scale("A new process's first message and its answer, us", "first-us")
	list_scale("The same in round trips", "first-round-trips", 3)
	list_scale("Slowdown of a pair while a flood fills a stopped receiver", "flood-filling", 2)
	list_scale("The same once the flood is held back", "flood-held", 2)
	list_scale("Messages in that flood", "flood-messages")
	list_scale("Kernel bytes for an endpoint", "endpoint-bytes")
	list_scale("Kernel bytes for a peer that was never used", "idle-peer-bytes", 256)
	list_scale("Kernel bytes for an endpoint's first use of a peer", "used-peer-bytes")
	list_scale("Kernel bytes for a link; rc's include the shared receive queue", "link-bytes")
	list_scale("Kernel bytes that a rail's first link leaves for the others", "shared-bytes")
}

function loads(unit,    i, name, usual, tenfold)
{
	usual = "load-usual-" unit
	tenfold = "load-tenfold-" unit
	if (!(usual in contenders))
		return
	printf "\n%-37s %9s %9s %6s\n", "Each item by load, " unit " (median)",
		"usual", "tenfold", "ratio"
	for (i = 1; i <= contenders[usual]; i++) {
		name = contender[usual, i]
		printf "%-37s %9s %9s %6.2f\n", name, show(median(usual, name)),
			show(median(tenfold, name)),
			median(tenfold, name) / median(usual, name)
	}
}

END {
	print "Times are in microseconds, rates per second, and bandwidths in MB/s."
	for (m = 1; m <= nr_measures; m++)
		if (measures[m] !~ /^(scale|load)-/)
			list(measures[m])
	scale()
	loads("us")
	loads("bytes")
}
