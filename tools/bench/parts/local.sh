# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# The parts that compare tagged messages on one host.

IDLE_PEERS=1000
HALO_RANKS=7

short_contenders()
{
	contenders=(tagwire "openmpi-$(pkg-config --modversion ompi-c)/vader")
	add_peers libfabric shm
	add_peers ucx posix,cma
	add_control
}

# For long messages each peer has a choice: one copy by the kernel, or two of its own.
long_contenders()
{
	contenders=(tagwire "openmpi-$(pkg-config --modversion ompi-c)"/vader{,/no-cma})
	add_peers libfabric shm shm/no-cma
	add_peers ucx posix posix,cma
	add_control
}

short_messages_pass()
{
	take_turns order 'time pingpong 8 0.1' us=local-latency
	take_turns order 'time stream 8 0.1' rate=local-rate
	take_turns order 'time wildcard 8 0.1' us=local-wildcard
}

long_messages_pass()
{
	local size

	for size in "$MIB" $((16 * MIB)); do
		take_turns order "time stream $size 0.1" "bandwidth=local-bandwidth-$size"
		take_turns order "time pingpong $size 0.1" "bandwidth=local-pingpong-bandwidth-$size"
	done
}

# Only tagwire gets the idle peers, which can only favour the others.
among_idle_peers()
{
	end_job tagwire
	start_job tagwire 2 8
	order tagwire "add idle-peers $IDLE_PEERS 0"
	repeat take_turns order 'time pingpong 8 0.1' us=local-crowded
}

local_round()
{
	take_turns start_job 2 8
	PASSES=2 repeat short_messages_pass
	((round % 3)) || among_idle_peers
	take_turns end_job
}

# Where a process's memory happens to lie counts for much here, so launch often.
part_local()
{
	short_contenders
	in_rounds "$rounds" local_round
}

bandwidth_round()
{
	take_turns start_job 2 $((16 * MIB))
	repeat long_messages_pass
	take_turns end_job
}

part_bandwidth()
{
	long_contenders
	in_rounds "$launches" bandwidth_round
}

sizes_pass()
{
	local size

	for ((size = 1; size <= 64 * MIB; size *= 2)); do
		take_turns order "time pingpong $size 0.02" "us=size-latency-$size"
	done
}

sizes_round()
{
	local size

	take_turns start_job 2 $((64 * MIB))
	repeat sizes_pass
	for ((size = 1; size <= 64 * MIB; size *= 4)); do
		take_turns order "time stream $size 0.03" "bandwidth=size-bandwidth-$size"
	done
	take_turns end_job
}

part_sizes()
{
	long_contenders
	in_rounds "$launches" sizes_round
}

halo_round()
{
	local size

	take_turns start_job $HALO_RANKS 65536
	for size in 64 8192; do
		repeat take_turns order "time halo $size 0.1" "us=local-halo-$size"
	done
	take_turns end_job
}

part_halo()
{
	short_contenders
	in_rounds "$launches" halo_round
}
