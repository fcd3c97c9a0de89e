# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# The part that runs one MPI program on tagwire, and on Open MPI's own transports.

# mpi_job NAME RANKS [ARGUMENT]. Naming a pml makes Open MPI fail rather than take another.
mpi_job()
{
	local launcher=(mpirun) output

	case ${1#control:} in
	tagwire) launcher=(tagwire run -- mpirun) ;;
	ob1) launcher+=(--mca pml ob1 --mca btl 'self,vader') ;;
	ucx) launcher+=(--mca pml ucx --mca btl self --mca pml_ucx_tls any --mca pml_ucx_devices any) ;;
	esac
	# On two CPUs, however many the host has.
	(($2 == 2)) || launcher=(taskset -c '0,1' "${launcher[@]}" --oversubscribe --bind-to none
				 --mca mpi_yield_when_idle 1)
	if ! output=$(timeout -v $((4 * PATIENCE)) "${launcher[@]}" -np "$2" mpi-bench "${@:3}" </dev/null); then
		say "$1 failed on $2 ranks; going on without it"
		return
	fi
	awk -v name="$1" -v ranks="$2" 'NF == 2 { print "mpi-" $1 (ranks > 2 ? "-" ranks : ""), name, $2 }' \
		<<<"$output"
}

# Latency and rate vary most from launch to launch, and the rest takes long.
mpi_round()
{
	local only=()

	((!round)) || only=(short)
	take_turns mpi_job 2 "${only[@]}"
}

part_mpi()
{
	contenders=(tagwire ob1 ucx control:ob1)
	in_rounds "$rounds" mpi_round
}

allreduce_round()
{
	take_turns mpi_job 8
	take_turns mpi_job 32
}

part_allreduce()
{
	contenders=(tagwire ob1 ucx control:ob1)
	in_rounds "$launches" allreduce_round
}
