# SPDX-License-Identifier: MIT
# Turns the samples that tools/bench/guest prints into tables.

BEGIN {
	split("put get fetch-add", access)
}

$1 == "machine" {
	machine = $2
	kernel = $3
	next
}

# Keeps each contender's samples in rising order.
{
	if (!(($1, $2) in count))
		contender[$1, ++contenders[$1]] = $2
	for (i = ++count[$1, $2]; i > 1 && sample[$1, $2, i - 1] > $3 + 0; i--)
		sample[$1, $2, i] = sample[$1, $2, i - 1]
	sample[$1, $2, i] = $3 + 0
}

function higher_wins(measure)
{
	return measure ~ /-(rate|bandwidth)$/
}

function beats(measure, a, b)
{
	return higher_wins(measure) ? a >= b : a <= b
}

# how is "best" or "median".
function figure(how, measure, name,    n, low, high)
{
	n = count[measure, name]
	if (how == "best")
		return sample[measure, name, higher_wins(measure) ? n : 1]
	low = sample[measure, name, int((n + 1) / 2)]
	high = sample[measure, name, int(n / 2) + 1]
	return (low + high) / 2
}

function show(value)
{
	return sprintf(value >= 1000 ? "%.0f" : value >= 10 ? "%.1f" : "%.3f", value)
}

# How many times the larger is the smaller.
function apart(a, b)
{
	return a > b ? a / b : b / a
}

# The figure of whichever peer did best, or 0 if none ran.
function rival(how, measure,    i, name, value, winner)
{
	for (i = 1; i <= contenders[measure]; i++) {
		name = contender[measure, i]
		value = figure(how, measure, name)
		if (name !~ /^(tagwire|control:)/ && (!winner || beats(measure, value, winner)))
			winner = value
	}
	return winner + 0
}

# How far the control is from the peer that it repeats, or 0 if either is missing.
function spread(measure,    i, name, twin, best, median)
{
	for (i = 1; i <= contenders[measure]; i++) {
		name = twin = contender[measure, i]
		if (!sub(/^control:/, "", twin) || !((measure, twin) in count))
			continue
		best = apart(figure("best", measure, name), figure("best", measure, twin))
		median = apart(figure("median", measure, name), figure("median", measure, twin))
	}
	return best > median ? best : median + 0
}

function verdict(measure, ratio, target, noise,    word)
{
	if (!target)
		return apart(ratio, 1) <= noise ? "tie" : beats(measure, ratio, 1) ? "won" : "lost"
	word = beats(measure, ratio, target) ? "met" : "missed"
	if (apart(ratio, 1) <= noise)
		return target == 1 || apart(target, 1) <= noise ? "tie" : word ", tie"
	return apart(ratio, target) <= noise ? word ", within noise" : word
}

function compare_by(how, title, measure, target,    ours, theirs, noise)
{
	ours = figure(how, measure, "tagwire")
	theirs = rival(how, measure)
	noise = spread(measure)
	printf "%-30s %-6s %9s", title, how, show(ours)
	if (!theirs || !noise) {
		print "  no ratio: " peer " or its control failed in every round"
		incomplete = 1
		return
	}
	printf " %9s %6.2f %-7s %4.0f%%  %s\n", show(theirs), ours / theirs,
		target ? (higher_wins(measure) ? ">= " : "<= ") target : "none", 100 * (noise - 1),
		verdict(measure, ours / theirs, target, noise)
}

# A target of 0 is none.
function compare(title, measure, target)
{
	if (!contenders[measure])
		return
	if (!compared++)
		printf "\n%-37s %9s %9s %6s %-7s %5s\n", "Against the best " peer,
			"tagwire", peer, "ratio", "target", "noise"
	compare_by("best", title, measure, target)
	compare_by("median", "", measure, target)
}

function list(title, measure,    i, name)
{
	if (!contenders[measure])
		return
	printf "\n%-58s %9s %9s %4s\n", title, "best", "median", "runs"
	for (i = 1; i <= contenders[measure]; i++) {
		name = contender[measure, i]
		printf "  %-56s %9s %9s %4d\n", name, show(figure("best", measure, name)),
			show(figure("median", measure, name)), count[measure, name]
	}
}

# For a target that is a bound on the median, rather than a ratio to UCX.
function bounded(measure, name, bound)
{
	return figure("median", measure, name) <= bound ? "met" : "missed"
}

function local_calls(    measure)
{
	measure = "local-pingpong-calls"
	if (contenders[measure])
		printf "\nSystem calls per local 8 B message: %.4f (median), target < 0.01: %s\n",
			figure("median", measure, "tagwire"), bounded(measure, "tagwire", 0.0099)
}

function matches(    i, name)
{
	if (!contenders["match-ratio"])
		return
	printf "\n%-37s %9s %9s %6s %s\n", "A match by queue depth, us (median)",
		"16", "100000", "ratio", "target"
	for (i = 1; i <= contenders["match-ratio"]; i++) {
		name = contender["match-ratio", i]
		printf "%-37s %9s %9s %6.2f <= 3     %s\n", name,
			show(figure("median", "match-shallow", name)),
			show(figure("median", "match-deep", name)),
			figure("median", "match-ratio", name), bounded("match-ratio", name, 3)
	}
}

function loads(unit,    i, name, usual, tenfold)
{
	usual = "load-usual-" unit
	tenfold = "load-tenfold-" unit
	if (!contenders[usual])
		return
	printf "\n%-37s %9s %9s %6s\n", "Each item by load, " unit " (median)",
		"usual", "tenfold", "ratio"
	for (i = 1; i <= contenders[usual]; i++) {
		name = contender[usual, i]
		printf "%-37s %9s %9s %6.2f\n", name, show(figure("median", usual, name)),
			show(figure("median", tenfold, name)),
			figure("median", tenfold, name) / figure("median", usual, name)
	}
}

function list_accesses(    i)
{
	for (i = 1; i in access; i++)
		list("Local 8 B " access[i] " on heap memory, mean, us", "access-" access[i] "-mean")
	for (i = 1; i in access; i++)
		list("Local 8 B " access[i] ", UCX on mapped memory, mean, us", "mapped-" access[i] "-mean")
	list("Local 8 B active message latency, mean, us", "access-active-mean")
	for (i = 1; i in access; i++) {
		list("rxe 8 B " access[i] " latency, median, us", "remote-access-" access[i] "-median")
		list("rxe 8 B " access[i] " latency, mean, us", "remote-access-" access[i] "-mean")
	}
	list("rxe 8 B puts per second, tagwire's chained", "remote-access-put-rate")
	list("rxe 1 MiB puts, MB/s", "remote-access-put-bandwidth")
	list("rxe 1 MiB gets, MB/s", "remote-access-get-bandwidth")
}

function compare_accesses(    i)
{
	for (i = 1; i in access; i++)
		compare("local heap " access[i] ", mean us", "access-" access[i] "-mean", 1)
	for (i = 1; i in access; i++)
		compare("UCX-mapped " access[i] ", mean us", "mapped-" access[i] "-mean", 0)
	compare("local active message, mean us", "access-active-mean", 1)
	for (i = 1; i in access; i++) {
		compare("rxe 8 B " access[i] ", median us", "remote-access-" access[i] "-median", 1.1)
		compare("rxe 8 B " access[i] ", mean us", "remote-access-" access[i] "-mean", 1.1)
	}
	compare("rxe 8 B chained puts/s", "remote-access-put-rate", 2)
	compare("rxe 1 MiB puts MB/s", "remote-access-put-bandwidth", 0.95)
	compare("rxe 1 MiB gets MB/s", "remote-access-get-bandwidth", 0.95)
}

# part is the start of the measures' names.
function list_remote(title, part)
{
	list(title " 8 B latency, median, us", part "-median")
	list(title " 8 B latency, mean, us", part "-mean")
	list(title " 8 B messages per second", part "-rate")
	list(title " 1 MiB stream, MB/s", part "-bandwidth")
}

function compare_remote(title, part, rate_target, bandwidth_target)
{
	compare(title " 8 B latency, median us", part "-median", 1)
	compare(title " 8 B latency, mean us", part "-mean", 1)
	compare(title " 8 B messages/s", part "-rate", rate_target)
	compare(title " 1 MiB stream MB/s", part "-bandwidth", bandwidth_target)
}

# Medians only. A bound of 0 is none.
function list_scale(title, measure, bound,    i, name)
{
	measure = "scale-" measure
	if (!contenders[measure])
		return
	printf "\n%-68s %9s %4s\n", title, "median", "runs"
	for (i = 1; i <= contenders[measure]; i++) {
		name = contender[measure, i]
		printf "  %-66s %9s %4d%s\n", name, show(figure("median", measure, name)),
			count[measure, name], bound ? "  <= " bound ": " bounded(measure, name, bound) : ""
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

function mpi(    measure)
{
	list("MPI 8 B latency, mean, us", "mpi-latency")
	list("MPI 1 MiB ping-pong, MB/s", "mpi-pingpong-bandwidth")
	list("MPI 1 MiB stream, MB/s", "mpi-stream-bandwidth")
	list("MPI matches among 16,000 any-source receives, per second", "mpi-match-rate")
	list("MPI 8 B allreduce, 8 ranks on 2 CPUs, us", "mpi-allreduce")
	list("MPI 8 MiB transfer, % of its time spent in posting", "mpi-posting")
	list("MPI 8 MiB transfer, % of its time left in MPI_Wait", "mpi-waiting")

	peer = "Open MPI"
	compared = 0
	compare("MPI 8 B latency, mean us", "mpi-latency", 1.1)
	compare("MPI 1 MiB ping-pong MB/s", "mpi-pingpong-bandwidth", 1.2)
	compare("MPI 1 MiB stream MB/s", "mpi-stream-bandwidth", 1.2)
	compare("MPI deep matches/s", "mpi-match-rate", 30)
	compare("MPI 8-rank allreduce us", "mpi-allreduce", 1)
	measure = "mpi-waiting"
	if (contenders[measure])
		printf "\nLeft in MPI_Wait after computing: %.1f%% (median), target < 5%%: %s\n",
			figure("median", measure, "tagwire"), bounded(measure, "tagwire", 4.99)
}

function dmabuf()
{
	list("Local 16 MiB ping-pong, tagwire on udmabufs, MB/s", "dmabuf-bandwidth")
	list("rxe 16 MiB ping-pong, tagwire on udmabufs, MB/s", "remote-dmabuf-bandwidth")

	peer = "heap"
	compared = 0
	compare("local 16 MiB udmabuf MB/s", "dmabuf-bandwidth", 0.8)
	compare("rxe 16 MiB udmabuf MB/s", "remote-dmabuf-bandwidth", 0.8)
}

END {
	list("Local 8 B latency, mean, us", "local-mean")
	list("Local 8 B messages per second", "local-rate")
	list("Local 1 MiB ping-pong, MB/s", "local-bandwidth")
	list("Local system calls per 8 B ping-pong message, both sides", "local-pingpong-calls")
	list_remote("rxe", "remote")
	list_remote("ud", "ud")
	list_remote("tcp", "tcp")
	list("rxe system calls per streamed 8 B message, sender", "calls-sender-calls")
	list("rxe system calls per streamed 8 B message, receiver", "calls-receiver-calls")
	list("rxe system calls per 8 B round trip, client", "calls-client-calls")
	list_accesses()

	peer = "UCX"
	# Under emulation UCX's clock ticks in microseconds: too coarse for a local median.
	compare("local 8 B latency, mean us", "local-mean", 1)
	compare("local 8 B messages/s", "local-rate", 1)
	compare("local 1 MiB ping-pong MB/s", "local-bandwidth", 1.2)
	compare_remote("rxe", "remote", 3, 0.95)
	compare_remote("ud", "ud", 1.5, 1)
	compare_remote("tcp", "tcp", 1.5, 1)
	compare_accesses()
	if (compared)
		print "Noise is how far one UCX differed from itself. A ratio that close to 1 is a tie."
	local_calls()
	matches()
	mpi()
	dmabuf()
	scale()
	loads("us")
	loads("bytes")

	printf "\nThese figures are from %s QEMU guests (Linux %s) and software RDMA.\n",
		machine, kernel
	print "They are not a claim about hardware."
	exit incomplete
}
