# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# The parts that compare tagged messages between two hosts: rc, ud and tcp.

# raw_verbs PROGRAM SIZE COUNT: prints the row of one of perftest's programs.
raw_verbs()
{
	local command=(timeout "$PATIENCE" "$1" -F -d "${rdma_port%:*}" -i "${rdma_port#*:}"
		       -p "$port" -s "$2" -n "$3") tries output

	on_other "${command[@]}" &>/dev/null &
	for ((tries = 0; tries < 20; tries++)); do
		sleep 0.3
		output=$("${command[@]}" "$other_address" 2>&1) && break
		[[ $output = *"Couldn't connect"* ]] || break
	done
	wait $! || true
	grep "^ *$2 " <<<"$output" || say "$1 failed; going on without it: $output"
}

# raw_count PER-SECOND: about as many as take as long as the other contenders do.
raw_count()
{
	awk "BEGIN { n = $seconds * $1; printf \"%d\", n < 20 ? 20 : n }"
}

raw_latency()
{
	order tagwire "time trips 8 0.05"
	raw_verbs ib_send_lat 8 "$(raw_count "${answer[rate]-0} / 2")" | awk '{
		print "rc-median raw/ib_send_lat", $5
		print "rc-latency raw/ib_send_lat", $6
	}'
}

raw_bandwidth()
{
	local program

	order tagwire "time stream $MIB 0.05"
	for program in ib_read_bw ib_write_bw; do
		raw_verbs $program "$MIB" "$(raw_count "${answer[rate]-0}")" |
			awk -v name=raw/$program '{ print "rc-bandwidth", name, $4 * 1.048576 }'
	done
}

link_pass()
{
	take_turns order "time trips 8 $seconds" "us=$part-latency" "median=$part-median"
	[[ $part != rc ]] || raw_latency
	take_turns order "time stream 8 $seconds" "rate=$part-rate"
	take_turns order "time stream $MIB $seconds" "bandwidth=$part-bandwidth"
}

link_round()
{
	take_turns start_job 2 "$MIB"
	repeat link_pass
	[[ $part != rc ]] || raw_bandwidth
	((round)) || take_turns count_costs "$part" "$seconds"
	take_turns end_job
}

# A peer that yields when idle leaves the CPU to a network that is software.
part_link()
{
	local seconds=0.25 yields=('' /yield)

	contenders=(tagwire)
	case $part in
	rc)
		add_peers libfabric "${yields[@]/#/verbs+ofi_rxm}"
		add_peers ucx "${yields[@]/#/rc,ud}"
		;;
	ud) add_peers ucx "${yields[@]/#/ud}" ;;
	tcp)
		add_peers libfabric "${yields[@]/#/tcp}"
		add_peers ucx "${yields[@]/#/tcp}"
		;;
	esac
	add_control
	in_rounds "$launches" link_round
}
