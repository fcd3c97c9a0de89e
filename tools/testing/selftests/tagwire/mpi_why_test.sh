#!/bin/bash
# SPDX-License-Identifier: MIT
# Why an unmodified MPI job hangs, on one host or spread over two.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"
# shellcheck source=tools/testing/selftests/tagwire/support/stuck.sh
. "${0%/*}/support/stuck.sh"

causes='near-miss:0 deadlock:0,1 deadlock:2,3'

dumps_show_the_causes()
{
	tagwire dump >host1.json
	on host2 tagwire dump >host2.json
	finds rank "$causes" --from host1.json host2.json
}

# expect_a_near_miss_and_two_deadlocks PML [TEXT]
expect_a_near_miss_and_two_deadlocks()
{
	local hosts=host1:5 from=()

	((TAGWIRE_VM_HOSTS == 1)) || hosts=host1:3,host2:2
	begin_scene
	tagwire run -- mpirun -np 5 -H $hosts --map-by node --bind-to none \
		--mca mpi_yield_when_idle 1 --mca pml "$1" mpi-stuck &
	trap 'kill $!; wait; eventually holds ". == []" on "host$TAGWIRE_VM_HOSTS" tagwire ps --json' EXIT

	if ((TAGWIRE_VM_HOSTS == 1)); then
		eventually finds rank "$causes"
	else
		eventually dumps_show_the_causes
		from=(--from host1.json host2.json)
		said tagwire why
		expect_said 'the trail leads to another host, 10.77.1.2'
	fi
	said tagwire why "${from[@]}"
	expect_said 'Rank 0 waits for tag 7 from rank 1; a message from rank 1 with tag 8 has been here' \
		'for rank 3 to receive tag 9 on communicator 3 (a synchronous send)' 'in MPI_Barrier for' \
		"${@:2}"
	((TAGWIRE_VM_HOSTS == 1)) || expect_said 'a deadlock across hosts'
	said tagwire queues "${from[@]}"
	grep -E '^unexpected +send +rank 1 +world +8 +4 B' "$dir/output"
}

test_on_the_component()
{
	expect_a_near_miss_and_two_deadlocks tagwire
}

test_on_the_provider()
{
	expect_a_near_miss_and_two_deadlocks cm 'A process that spins'
}

run_tests "$@"
