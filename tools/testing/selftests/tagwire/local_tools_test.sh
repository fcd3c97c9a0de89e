#!/bin/bash
# SPDX-License-Identifier: MIT
# tagwire perf and the examples, on one host.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

test_perf_checks_every_size()
{
	tagwire perf --check --count 6 --window 4 --size $every_size >"$dir/table"
	expect_equal "$(column 1 <"$dir/table")" $every_size,$every_size
}

test_perf_checks_a_long_stream()
{
	tagwire perf stream --check --count 5000 --size 8,1000 >"$dir/table"
	expect_equal "$(column 2 <"$dir/table")" 5000,5000
}

test_perf_checks_one_sided_sizes()
{
	tagwire perf --check --count 3 --window 2 --size $every_size "${one_sided[@]}" \
		fetch-add fetch-add-stream >"$dir/table"
	expect_equal "$(column 1 <"$dir/table")" \
		"$(repeated 4 $every_size),8,8,$(repeated 2 $every_size)"
}

# More than a sender's credits, and a last chain that is short.
test_perf_checks_long_chains()
{
	tagwire perf --check --count 1000 --chain 7 --size 8,1000 \
		{put,get,fetch-add,active}-stream >"$dir/table"
	expect_equal "$(column 2 <"$dir/table")" "$(repeated 7 1000)"
}

# A put's stamp wraps around, and must not be mistaken for that of the last run.
test_perf_runs_one_sided_unchecked()
{
	tagwire perf --count 257 --size 0,8,300 "${one_sided[@]}" >"$dir/table"
	expect_equal "$(column 2 <"$dir/table")" "$(repeated 18 257)"
}

test_perf_chains_share_a_call()
{
	tagwire perf put-stream --count 640 --chain 32 --size 8 | tee "$dir/table"
	awk 'END { exit !($6 > 0 && $6 < 0.25 && $7 == 0) }' "$dir/table"
}

test_perf_sweeps_for_a_time()
{
	tagwire perf pingpong --time 0.01 --size 0:2,1K:3K >"$dir/table"
	expect_equal "$(column 1 <"$dir/table")" 0,1,2,1024,2048
}

# Without a lane, nothing but a call can deliver the client's half of the messages.
test_perf_counts_calls_without_lanes()
{
	tagwire perf pingpong --no-lanes --check --count 200 --size 8 | tee "$dir/table"
	awk 'END { exit !($6 >= 0.5 && $7 >= 0.5) }' "$dir/table"
}

# Debian's Linux 6.1 has no udmabuf.
test_perf_uses_dmabufs()
{
	local perf=(tagwire perf --dmabuf --check --count 4 --window 2 --size '8,100K')

	if [[ $(uname -r) = 6.1.* ]]; then
		"${perf[@]}" 2>"$dir/errors" && return 1
		grep /dev/udmabuf "$dir/errors"
	else
		"${perf[@]}"
	fi
}

test_perf_matches()
{
	tagwire perf match --depth 300 --count 50 >"$dir/table"
	expect_equal "$(awk 'NR > 2 && $5 > 0 { printf "%s/%s ", $1, $2 }' "$dir/table")" \
		"$(printf '%s ' {posted,unexpected}/{exact,masked,any-source,masked-any})"
}

test_perf_writes_csv_json_and_progress()
{
	local run=(tagwire perf pingpong stream match --count 9 --size '8,1K' --depth 20)

	"${run[@]}" --csv --progress >"$dir/csv" 2>"$dir/progress"
	expect_equal "$(cut -d, -f1-3,10- "$dir/csv" | sed -n '1,3p;5p;$p')" \
		"test,bytes,count,queue,receive,depth
pingpong,8,9,,,
pingpong,1024,9,,,
stream,1024,9,,,
match,,18,unexpected,masked-any,20"
	expect_equal "$(sed -n '2p;$p' "$dir/progress")" \
		$'[2/12] pingpong, 1 KiB\n[12/12] match, unexpected masked-any'
	"${run[@]}" --json 2>&1 | jq -e 'length == 20 and .[0].median_us > 0 and
		(.[3] | .per_second * .bytes / .mb_per_second / 1000 | round) == 1000'
}

test_perf_refuses_bad_arguments()
{
	local size

	for size in '' -1 8X 8,,9 9:8 65G 99999999999999999999; do
		expect_failure 2 '--size takes a number' tagwire perf --size "$size"
	done
	expect_failure 2 'at most 128' tagwire perf --size 1:1G,1:1G,1:1G,1:1G,1:1G
	expect_failure 2 '--count takes' tagwire perf --count 0
	expect_failure 2 '--window takes' tagwire perf --window 4097
	expect_failure 2 '--chain takes' tagwire perf --chain 0
	expect_failure 2 '--time takes' tagwire perf --time nan
	expect_failure 2 'two CPUs' tagwire perf --cpus 0
	expect_failure 2 "called 'latency'" tagwire perf latency
	expect_failure 2 --help tagwire perf --colour
	expect_failure 2 'client chooses' tagwire perf --listen 127.0.0.1 --check
	expect_failure 2 'one process' tagwire perf --connect 127.0.0.1 match
	expect_failure 1 'CPU 1000' tagwire perf --cpus 1000,0
	expect_failure 1 'Cannot allocate memory' tagwire perf stream -c -w 4096 -s 64G
	expect_failure 1 'Message too long' tagwire perf active --size 17M
}

test_perf_server_refuses_a_stranger()
{
	serve tagwire perf --listen 127.0.0.1
	echo 'this is some other protocol' >"/dev/tcp/127.0.0.1/$port"
	expect_server_failure 'not this version of tagwire perf'
}

test_perf_server_refuses_a_bad_order()
{
	local socket

	# An address of zeros is refused, but the answer is a valid greeting.
	serve tagwire perf --listen 127.0.0.1
	exec {socket}<>"/dev/tcp/127.0.0.1/$port"
	{ echo 'tagwire perf 2'; head -c 77 /dev/zero; } >&"$socket"
	cat <&"$socket" >"$dir/greeting"
	expect_server_failure 'cannot add the client'

	serve tagwire perf --listen 127.0.0.1
	exec {socket}<>"/dev/tcp/127.0.0.1/$port"
	# One message, with a window of zero.
	{
		cat "$dir/greeting"
		printf '\0\0\0\0\0\0\0\0\1'
		head -c 23 /dev/zero
	} >&"$socket"
	expect_server_failure 'Invalid argument'
}

# outlive_server TEST
outlive_server()
{
	local output status=0

	serve tagwire perf --listen 127.0.0.1
	exec {output}< <(exec tagwire perf --connect 127.0.0.1 --port "$port" \
		"$1" --size 8 --count 1000G 2>"$dir/errors")
	read -r _ <&"$output"
	kill -KILL "$server"
	wait $! || status=$?
	expect_equal $status 1
	grep -E 'cannot (send|receive|get)|other side' "$dir/errors"
}

test_perf_client_outlives_its_server()
{
	local test

	for test in stream put get active{,-stream}; do
		outlive_server "$test"
	done
}

test_hello()
{
	tagwire-hello >"$dir/output"
	expect_equal "$(<"$dir/output")" $'parent got "hello"\nchild got "welcome"'
}

test_broadcast()
{
	tagwire-broadcast >"$dir/output"
	expect_equal "$(<"$dir/output")" \
		'262144 bytes reached 7 processes, of which 7 were stopped'
	expect_failure 2 usage: tagwire-broadcast 2 2 localhost
}

# check_sort OPTION...: of $dir/input.
check_sort()
{
	tagwire-sort "$@" "$dir/input" | cmp - <(LC_ALL=C sort "$dir/input")
}

test_sort_awkward_text()
{
	awkward_text >"$dir/input"
	check_sort -n 1
	check_sort -n 5
}

test_sort_fewer_lines_than_processes()
{
	local text

	for text in '' '\n' 'x' 'b\na'; do
		printf %b "$text" >"$dir/input"
		check_sort -n 3
	done
}

test_sort_shares_the_work()
{
	seq 10000 29999 | tagwire-sort -v -n 4 2>"$dir/report" | cmp - <(seq 10000 29999)
	expect_equal "$(awk '$6 > 20000 && $6 < 40000' "$dir/report" | wc -l)" 4
}

test_sort_reports_failures()
{
	expect_failure 1 'No such file' tagwire-sort "$dir/missing"
	expect_failure 1 'Is a directory' tagwire-sort "$dir"
	expect_failure 1 'No space left' bash -c 'echo a | tagwire-sort >/dev/full'
	expect_failure 2 '-n takes a number' tagwire-sort -n 0
	expect_failure 2 'less than -H' tagwire-sort -i 1
}

test_sort_refuses_a_job_of_another_size()
{
	expect_failure 1 'cannot meet' tagwire-sort -n 1 -H 3 -i 1 &
	expect_failure 1 'Protocol error' tagwire-sort -n 1 -H 2 -i 0
	wait $!
}

# samples MEASURE CONTENDER VALUE...
samples()
{
	printf "$1 $2 %s\n" "${@:3}"
}

run_tests "$@"
