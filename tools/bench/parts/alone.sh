# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# The parts in which tagwire has no peer.

DEEP_QUEUE=1000000
poll_cpus=/sys/module/tagwire/parameters/poll_cpus

# perf ARGUMENT...: the rows of its tables, each followed by its test's name.
perf()
{
	if [[ $other ]]; then
		on_other "$build/bin/tagwire" perf --listen "$other_address" | {
			read -r _
			timeout "$PATIENCE" tagwire perf --connect "$other_address" --time "$seconds" "$@"
		}
	else
		timeout "$PATIENCE" tagwire perf --time "$seconds" "$@"
	fi | awk 'sub(/:$/, "", $1) { test = $1 } $1 ~ /^[0-9]/ { print $0, test }'
}

# Filling the queues takes long, and perf's own figures are medians of nine turns.
part_match()
{
	tagwire perf match --depth $DEEP_QUEUE | awk 'NR > 2 {
		print "match-shallow", $1 "/" $2, $3
		print "match-deep", $1 "/" $2, $4
		print "match-ratio", $1 "/" $2, $5
	}'
}

# idle_job NAME LAUNCHER: the job's processes wait for a server that this starts.
idle_job()
{
	local output pid server

	exec {output}< <("$2" "$build/bin/scale-bench" serve)
	read -r pid server <&"$output"
	scale-bench idle "$server" | awk -v name="$1" '{ print $1, name, $2 }'
	"$2" kill -PIPE "$pid"
}

# Processes that wait for another host keep the link to it alive.
part_idle()
{
	idle_job local command
	idle_job remote on_other
}

# count_calls NAME
count_calls()
{
	perf pingpong stream --size 8 --cpus 0 | awk -v name="$1" '
		$NF == "pingpong" { print "calls-client", name, 2 * $6 }
		$NF == "stream" { print "calls-sender", name, $6; print "calls-receiver", name, $7 }'
}

# Only the sender's host gets a polling thread, on the CPU that perf leaves free.
calls_round()
{
	count_calls tagwire
	echo 1 >$poll_cpus
	count_calls tagwire/polling
	echo >$poll_cpus
}

part_calls()
{
	local seconds=0.4

	in_rounds "$launches" calls_round
}

# One transfer at a time, so that each pays for beginning and ending its access.
dmabuf_turn()
{
	local options=()

	[[ $1 != tagwire ]] || options=(--dmabuf)
	perf pingpong --size $((16 * MIB)) "${options[@]}" |
		awk -v part="$part" -v name="$1" '{ print part "-bandwidth", name, $5 }'
}

part_dmabuf()
{
	local seconds=0.4

	contenders=(tagwire heap control:heap)
	in_rounds "$rounds" take_turns dmabuf_turn
}

part_scale()
{
	"$top/tools/bench/scale" "$launches"
}

part_load()
{
	in_rounds "$launches" scale-bench load
}
