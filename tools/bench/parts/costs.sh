# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# What a message costs in system calls, packets and instructions.

# count_costs NAME WHERE SECONDS: of tagwire and UCX. It comes last in a job's life,
# since counting slows every system call on the host.
count_costs()
{
	[[ $1 = tagwire || $1 = ucx-* && $1 != */yield ]] || return 0
	order "$1" "count pingpong 8 $3" "calls=$2-pingpong-calls" "packets=$2-pingpong-packets"
	order "$1" "count stream 8 $3" "calls=$2-stream-calls" "packets=$2-stream-packets"
	order "$1" "count stream $MIB $3" "calls=$2-long-calls" "packets=$2-long-packets"
}

part_costs()
{
	contenders=(tagwire)
	add_peers ucx posix,cma
	take_turns start_job 2 "$MIB"
	take_turns count_costs local 0.2
	take_turns end_job
}

part_instructions()
{
	contenders=(tagwire)
	add_peers ucx posix,cma
	take_turns start_job 2 8
	repeat take_turns order 'meter turns 8 0.02' instructions=local-instructions
	take_turns end_job
	[[ ! ${TRAFFIC_CLOCK_COUNTS_INSTRUCTIONS-} ]] || tcp_instructions
}

# Only in a guest. A network namespace is a host to tagwire.
become_two_hosts()
{
	other=other netdev=wire address=10.78.0.1 other_address=10.78.0.2
	on_other() { nsenter --net=/run/netns/other "$@" </dev/null; }
	ip netns add other
	ip link add wire type veth peer wire netns other
	ip address add $address/24 dev wire
	ip link set wire up
	on_other ip address add $other_address/24 dev wire
	on_other ip link set wire up
	tagwire rail add wire --transport tcp >&2
	on_other tagwire rail add wire --transport tcp >&2
}

# Both hosts share the one CPU, so a microsecond is a thousand of their instructions.
# No spinning must be among them.
tcp_instructions()
{
	local -x TRAFFIC_YIELD=1

	become_two_hosts
	contenders=(tagwire)
	add_peers ucx tcp
	take_turns start_job 2 "$MIB"
	take_turns order 'time pingpong 8 0.05' us=tcp-pingpong-kiloinstructions
	take_turns order 'time stream 8 0.05' us=tcp-stream-kiloinstructions
	take_turns order "time stream $MIB 0.05" us=tcp-long-kiloinstructions
	take_turns end_job
}
