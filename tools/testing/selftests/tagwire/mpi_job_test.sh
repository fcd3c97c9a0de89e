#!/bin/bash
# SPDX-License-Identifier: MIT
# Unmodified programs on the component for Open MPI and on the libfabric provider,
# on one host or spread over two.
# A launch takes many seconds under emulation, so each one does as much as it can.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

mapfile -t hosts < <(seq -f host%g "$TAGWIRE_VM_HOSTS")
checks=(sizes order wildcards backlog ssend probe mprobe cancel truncation collectives)
# What Open MPI does by itself above the provider.
component_checks=(on_component bsend persistent request_free datatypes intercomm)
# Messages that the sender of a pair sends in "backlog" alone.
BACKLOG=3000

# spread RANKS [YIELD]: mpirun's options for as many on each host.
spread()
{
	local list

	printf -v list "%s:$(($1 / ${#hosts[@]}))," "${hosts[@]}"
	# Ranks that spin without yielding take minutes when they share a CPU.
	options=(-np "$1" -H "${list%,}" --bind-to none --mca mpi_yield_when_idle "${2-1}")
}

# share NAME: put standard input in that file on every host, and go there.
share()
{
	local host

	install /dev/stdin "$dir/$1"
	for host in "${hosts[@]:1}"; do
		# shellcheck disable=SC2094 # They are on different hosts.
		on "$host" install -D /dev/stdin "$dir/$1" <"$dir/$1"
	done
	cd "$dir" || exit
}

# The module's counts, summed over the hosts, as "NAME VALUE".
totals()
{
	local host

	for host in "${hosts[@]}"; do
		on "$host" grep -r . /sys/class/misc/tagwire/counters
	done | sed 's,.*/,,' | awk -F : '
		{ sum[$1] += $2 }
		/^(put|get|atomic)_/ && !/_bytes/ { sum["accesses"] += $2 }
		END { for (name in sum) printf "%s %.0f\n", name, sum[name] }'
}

# counted CMD...: run it, and set what the module counted meanwhile.
counted()
{
	local name value

	declare -gA count
	while read -r name value; do
		count[$name]=$((-value))
	done < <(totals)
	"$@"
	while read -r name value; do
		count[$name]=$((${count[$name]} + value))
	done < <(totals)
	count[messages]=$((count[arrived] + count[lane_received]))
}

# expect_counted NAME LEAST...
expect_counted()
{
	while (($#)); do
		((${count[$1]} >= $2)) || fail "the module counted ${count[$1]} $1, not $2 or more"
		shift 2
	done
}

# expect_passed CHECK...: in $dir/output.
expect_passed()
{
	expect_equal "$(sed -n 's/^passed //p' "$dir/output" | xargs)" "$*"
}

# expect_semantics CHECK...: with those first.
# On one host, or without btl/ofi, windows too are carried in messages.
expect_semantics()
{
	local all=("$@" "${checks[@]}" fence compare_and_swap)

	((${#hosts[@]} == 1)) || options+=(--mca btl self)
	counted tagwire run -- mpirun "${options[@]}" mpi-checks "${all[@]}" >"$dir/output"
	expect_passed "${all[@]}"
	expect_equal "${count[accesses]}" 0
	expect_counted messages $BACKLOG send_zero_copy 1
	((${#hosts[@]} == 1)) || expect_counted send_buffered 1
	((${#hosts[@]} > 1)) || expect_counted lanes_opened 2 lane_sent 1
}

# Its ranks sleep, and so need not yield.
test_semantics_on_the_component()
{
	spread 2 0
	expect_semantics "${component_checks[@]}"
}

test_semantics_on_the_provider()
{
	spread 2
	options+=(--mca pml cm)
	expect_semantics on_provider
}

test_threads_on_the_provider()
{
	spread 2
	OMPI_MCA_pml=cm tagwire run -- mpirun "${options[@]}" mpi-checks on_provider threads \
		>"$dir/output"
	expect_passed on_provider threads
}

test_a_dead_rank_is_an_error()
{
	spread 2
	expect_failure 3 'passed death' tagwire run -- mpirun "${options[@]}" mpi-checks death
}

# On two hosts, a window's users are a mix of local and remote ranks.
test_one_sided()
{
	local all=(fence lock lock_all accumulate fetch_and_op unattended shared)
	# Each rank's long put and get in "fence". Short local ones may go uncounted.
	local least=$((4 * 2))

	spread 4
	if ((${#hosts[@]} == 1)); then
		options+=(--mca osc 'rdma,sm')
	else
		# Open MPI 4.1.4 crashes in this on one host.
		all+=(compare_and_swap)
		# In each of three checks, two remote ranks take ten turns.
		least=$((least + 3 * 2 * 10))
	fi
	counted tagwire run -- mpirun "${options[@]}" mpi-checks "${all[@]}" >"$dir/output"
	expect_passed "${all[@]}"
	expect_counted accesses $least served $least
}

# With tagwire run behind the launcher, where the ranks must agree on a key.
test_eight_ranks_with_threads()
{
	local all=(on_component intercomm "${checks[@]}" threads)

	spread 8
	counted mpirun "${options[@]}" tagwire run -- mpi-checks "${all[@]}" >"$dir/output"
	expect_passed "${all[@]}"
	expect_counted messages $((4 * BACKLOG)) send_zero_copy 4 lanes_opened 1
}

# The control: the same program and launcher by themselves leave no count.
test_plain_mpirun_bypasses_tagwire()
{
	spread 2
	counted mpirun "${options[@]}" mpi-checks wildcards >"$dir/output"
	expect_passed wildcards
	expect_equal "${count[messages]}" 0
}

test_settings_reach_every_rank()
{
	spread 2
	# shellcheck disable=SC2016
	share show <<<'#!/bin/sh
		echo "$(hostname) $OWN $FI_PROVIDER $TAGWIRE_JOB_KEY"'
	# As mpirun alone would, it finds the program in the working directory.
	OWN=mine TAGWIRE_JOB_KEY='a; "b"' tagwire run -- mpirun "${options[@]}" -x OWN show |
		sort >"$dir/output"
	expect_equal "$(<"$dir/output")" "$(printf '%s mine tagwire a; "b"\n' host1 "${hosts[-1]}")"
}

# The options of an mpirun inside a script are seen only by its ranks.
test_a_rank_refuses_another_transport()
{
	spread 2
	expect_failure 1 'OMPI_MCA_pml=ob1 would keep the job off tagwire' \
		tagwire run -- sh -c "mpirun ${options[*]} --mca pml ob1 true"
}

# expect_hpcc_results PML
expect_hpcc_results()
{
	rm -f "$dir/hpccoutf.txt"
	# One row of two ranks, and a matrix of order 200.
	share hpccinf.txt < <(sed -E 's/^1000( +Ns)/200\1/; s/^80( +NBs)/20\1/; s/^2( +Ps)/1\1/' \
		/usr/share/doc/hpcc/examples/_hpccinf.txt)
	spread 2
	counted tagwire run -- mpirun "${options[@]}" --mca pml "$1" hpcc
	! grep FAILED hpccoutf.txt || fail 'hpcc found wrong results'
	expect_equal "$(grep -cxE 'Success=1|MPIRandomAccess(_LCG)?_Errors=0' hpccoutf.txt)" 3
	grep -q '^||Ax-b||.* PASSED$' hpccoutf.txt
	expect_counted messages 1000 send_zero_copy 1
}

test_hpcc_on_the_component()
{
	expect_hpcc_results tagwire
}

test_hpcc_on_the_provider()
{
	expect_hpcc_results cm
}

# pingpong OPTION...
pingpong()
{
	local command=(fi_pingpong -p tagwire -e rdm -c -I 10 "$@") server

	on "${hosts[-1]}" "${command[@]}" &
	server=$!
	until on "${hosts[-1]}" ss -Hltn 'sport = 47592' | grep -q .; do
		kill -0 $server
	done
	"${command[@]}" "${hosts[-1]}"
	wait $server
}

test_fi_pingpong()
{
	counted pingpong -m tagged -S 100000
	expect_counted send_zero_copy 20
	counted pingpong -m msg -S 64
	expect_counted messages 20
}

# hpcc's bandwidth test takes no size, and needs minutes on emulated RDMA.
((${#hosts[@]} == 1)) || unset -f test_hpcc_on_the_{component,provider}
run_tests "$@"
