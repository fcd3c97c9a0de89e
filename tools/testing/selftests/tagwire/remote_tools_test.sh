#!/bin/bash
# SPDX-License-Identifier: MIT
# tagwire perf and the examples, between two hosts.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

# perf_with SERVER-ADDRESS OPTION...: leaves the client's output in $dir/table.
perf_with()
{
	serve on host2 tagwire perf --listen "$1"
	tagwire perf --connect "$1" --port "$port" "${@:2}" >"$dir/table"
	wait "$server"
}

test_perf_checks_every_size()
{
	perf_with host2 --check --count 3 --window 2 --size $every_size
	expect_equal "$(column 1 <"$dir/table")" $every_size,$every_size
}

test_perf_checks_a_long_stream()
{
	perf_with host2-v6 stream --check --count 3000 --size 8
	expect_equal "$(column 2 <"$dir/table")" 3000
}

test_broadcast()
{
	on host2 tagwire-broadcast 2 1 host1 &
	tagwire-broadcast 2 0 host1 >"$dir/output"
	wait $!
	expect_equal "$(<"$dir/output")" \
		'262144 bytes reached 15 processes, of which 14 were stopped'
}

test_perf_checks_one_sided_sizes()
{
	local sizes=0,7,8,1000,70000

	perf_with host2 --check --count 3 --window 2 --chain 2 --size $sizes "${one_sided[@]}" \
		fetch-add fetch-add-stream
	expect_equal "$(column 1 <"$dir/table")" "$(repeated 4 $sizes),8,8,$(repeated 2 $sizes)"
}

# Of $dir/input, which only host1 has.
check_sort()
{
	local job=(tagwire-sort -n 3 -H 2 -a host1) other

	on host2 "${job[@]}" -i 1 &
	other=$!
	"${job[@]}" -i 0 "$dir/input" | cmp - <(LC_ALL=C sort "$dir/input")
	wait $other
}

test_sort_awkward_text()
{
	awkward_text >"$dir/input"
	check_sort
}

test_sort_empty_file()
{
	: >"$dir/input"
	check_sort
}

test_sort_fails_on_every_host()
{
	local job=(tagwire-sort -n 2 -H 2 -a host1)

	expect_failure 1 tagwire-sort: on host2 "${job[@]}" -i 1 &
	expect_failure 1 'No such file' "${job[@]}" -i 0 "$dir/missing"
	wait $!
}

run_tests "$@"
