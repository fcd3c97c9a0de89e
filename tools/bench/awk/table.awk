# SPDX-License-Identifier: MIT
# The targets, and each one's verdict. All figures are medians.

BEGIN {
	# Twice the bytes should not take more than this many times as long.
	CLIFF = 2.5
	COMPARISON = "Line|tagwire|Best peer|Which|Ratio|Target|Noise|Verdict"
}

function with_unit(measure, value)
{
	if (measure ~ /-bandwidth/)
		return show(value) " MB/s"
	if (measure ~ /-rate$/)
		return value >= 1e6 ? show(value / 1e6) " M/s" : show(value / 1e3) " k/s"
	return show(value) " µs"
}

# against: a pattern for whom to compare with, if not all peers.
function compare(title, measure, target, against,    peer, ours, theirs, noise, goal)
{
	if (!(measure in contenders))
		return
	peer = rival(measure, against)
	ours = median(measure, "tagwire")
	theirs = median(measure, peer)
	noise = spread(measure)
	goal = target ? (higher_wins(measure) ? "≥ " : "≤ ") target : ""
	title = title "|" (ours ? with_unit(measure, ours) : "") "|" \
		(theirs ? with_unit(measure, theirs) : "") "|" peer
	if (!ours || !theirs)
		row(title "||" goal "||" (ours ? "no peer ran" : "tagwire failed"))
	else
		row(title sprintf("|%.2f|%s|%s|%s", ours / theirs, goal,
				  noise ? sprintf("%.0f%%", 100 * (noise - 1)) : "unknown",
				  verdict(measure, ours / theirs, target, noise)))
}

function bound(title, value, target, met)
{
	row(title "|" value "||||" target "||" (met ? "met" : "missed"))
}

function size_ratio(size,    measure, theirs)
{
	measure = "size-latency-" size
	theirs = median(measure, rival(measure))
	return theirs ? median(measure, "tagwire") / theirs : 0
}

function size_step(size,    half)
{
	half = median("size-latency-" size / 2, "tagwire")
	return half ? median("size-latency-" size, "tagwire") / half : 0
}

function worst_sizes(    size, worst, steepest)
{
	worst = steepest = 1
	for (size = 2; size <= 64 * MIB; size *= 2) {
		if (size_ratio(size) > size_ratio(worst))
			worst = size
		if (size_step(size) > size_step(steepest))
			steepest = size
	}
	compare("Local latency, worst size (" bytes(worst) ")", "size-latency-" worst, 1)
	if (steepest > 1)
		bound("Steepest doubling (to " bytes(steepest) ")", sprintf("%.2f times", size_step(steepest)),
		      "≤ " CLIFF, size_step(steepest) <= CLIFF)
}

function one_host(    size)
{
	compare("Local 8 B latency", "local-latency", 0.7)
	compare("Local 8 B latency, MPI", "mpi-latency", 0.9)
	compare("Local 8 B rate", "local-rate", 2)
	compare("Local 8 B rate, MPI", "mpi-rate", 1.2)
	worst_sizes()
	for (size = MIB; size <= 16 * MIB; size *= 16) {
		compare("Local " bytes(size) " stream", "local-bandwidth-" size, 1.8)
		compare("Local " bytes(size) " ping-pong", "local-pingpong-bandwidth-" size, 1.8)
	}
	compare("Halo, 6 neighbours, 64 B", "local-halo-64", 1)
	compare("Halo, 6 neighbours, 8 KiB", "local-halo-8192", 1)
	compare("8 B latency beside a wildcard", "local-wildcard", 1)
	compare("8 B latency, 1,000 idle peers", "local-crowded", 1)
	compare("Allreduce, 8 ranks on 2 CPUs", "mpi-allreduce-8", 0.7)
	compare("Allreduce, 32 ranks on 2 CPUs", "mpi-allreduce-32", 0.7)
}

function two_hosts(transport, rate_target)
{
	compare(transport " 8 B latency, median trip", transport "-median", 0.85)
	compare(transport " 8 B latency, mean trip", transport "-latency", 0.85)
	compare(transport " 8 B rate", transport "-rate", rate_target)
	compare(transport " 1 MiB stream", transport "-bandwidth", 1)
}

function against_verbs()
{
	compare("rc median trip, against verbs", "rc-median", 1.1, "^raw/")
	compare("rc mean trip, against verbs", "rc-latency", 1.1, "^raw/")
	compare("rc 1 MiB stream, against verbs", "rc-bandwidth", 0.95, "^raw/")
}

function worst_match(title, measure,    i, name, worst)
{
	for (i = 1; (measure, i) in contender; i++) {
		name = contender[measure, i]
		if (median(measure, name) > worst)
			worst = median(measure, name)
	}
	if (worst)
		bound(title, sprintf("%.2f times", worst), "≤ 3", worst <= 3)
}

function idle_job(peer,    share)
{
	if (!has("idle-job", peer))
		return
	share = median("idle-job", peer) - median("idle-host", peer)
	bound("Idle job of 64, " peer " peer", sprintf("%.3f%%", share > 0 ? share : 0), "< 0.1%", share < 0.1)
}

function targets()
{
	one_host()
	two_hosts("rc", 10)
	against_verbs()
	two_hosts("ud", 10)
	two_hosts("tcp", 2)
	worst_match("Match, 1,000,000 deep over 16", "match-ratio")
	idle_job("local")
	idle_job("remote")
	compare("Native lane, 8 B latency", "native-latency", 0.85)
	compare("Native lane, 8 B rate", "native-rate", 2)
	compare("Native lane, far cores, latency", "native-far-latency", 0.85)
	compare("Native lane, far cores, rate", "native-far-rate", 2)
	worst_match("Native match, deep over shallow", "native-match-ratio")
	table("Targets", COMPARISON)
}

function sizes(    size)
{
	for (size = 1; size <= 64 * MIB; size *= 2)
		compare(bytes(size), "size-latency-" size, 1)
	table("Local latency by size", COMPARISON)
}

# The UCX is the one that was fastest in the measure "timed", but never yields.
function cost(title, measure, timed,    peer)
{
	peer = rival(timed, "^ucx")
	sub(/\/yield$/, "", peer)
	if (!has(measure, peer))
		peer = rival(measure, "^ucx")
	if (has(measure, "tagwire"))
		row(title "|" show(median(measure, "tagwire")) "|" \
		    (peer != "" ? show(median(measure, peer)) : "") "|" peer)
}

function costs_in(where, title, what, words)
{
	cost(title " 8 B ping-pong, " words, where "-pingpong-" what, where "-latency")
	cost(title " 8 B stream, " words, where "-stream-" what, where "-rate")
	cost(title " 1 MiB stream, " words, where "-long-" what,
	     where "-bandwidth" (where == "local" ? "-" MIB : ""))
}

function costs(    transports, i)
{
	cost("Local 8 B, instructions", "local-instructions")
	costs_in("local", "Local", "calls", "system calls")
	split("rc ud tcp", transports)
	for (i = 1; i in transports; i++) {
		costs_in(transports[i], transports[i], "calls", "system calls")
		costs_in(transports[i], transports[i], "packets", "packets")
	}
	costs_in("tcp", "tcp", "kiloinstructions", "1,000 instructions")
	table("Counted for each message", "Both sides together|tagwire|UCX|Which")
}

function depths(title, prefix,    i, name, measure)
{
	measure = prefix "-ratio"
	for (i = 1; (measure, i) in contender; i++) {
		name = contender[measure, i]
		row(name "|" show(median(prefix "-shallow", name)) "|" show(median(prefix "-deep", name)) \
		    sprintf("|%.2f", median(measure, name)))
	}
	table(title, "Kind|Shallow|Deep|Ratio")
}

function accesses(    kinds, i, kind)
{
	split("put get fetch-add", kinds)
	compare("Local active message", "access-active-mean", 1)
	for (i = 1; i in kinds; i++) {
		kind = kinds[i]
		compare("Local 8 B " kind, "access-" kind "-mean", 1)
		compare("The same, UCX on mapped memory", "mapped-" kind "-mean", 0)
		compare("rc 8 B " kind ", median trip", "remote-access-" kind "-median", 1.1)
		compare("rc 8 B " kind ", mean trip", "remote-access-" kind "-mean", 1.1)
	}
	compare("rc chained 8 B puts", "remote-access-put-rate", 2)
	compare("rc 1 MiB puts", "remote-access-put-bandwidth", 0.95)
	compare("rc 1 MiB gets", "remote-access-get-bandwidth", 0.95)
}

function further_targets(    waiting)
{
	compare("MPI 1 MiB ping-pong", "mpi-pingpong-bandwidth", 1.2)
	compare("MPI 1 MiB stream", "mpi-stream-bandwidth", 1.2)
	compare("MPI matches among 16,000", "mpi-match-rate", 30)
	waiting = median("mpi-waiting", "tagwire")
	if (has("mpi-waiting", "tagwire"))
		bound("8 MiB left in ``MPI_Wait``", show(waiting) "%", "< 5%", waiting < 5)
	accesses()
	compare("Local 16 MiB between udmabufs", "dmabuf-bandwidth", 0.8)
	compare("rc 16 MiB between udmabufs", "remote-dmabuf-bandwidth", 0.8)
	table("Further comparisons", COMPARISON)
}

END {
	targets()
	sizes()
	costs()
	depths("A match through the device, µs", "match")
	depths("A match in the native matcher, ns", "native-match")
	further_targets()
	if (machine)
		print "Measured on " machine " machines with Linux " kernel "." \
		      (machine == "emulated" ? " This is no claim about hardware." : "")
}
