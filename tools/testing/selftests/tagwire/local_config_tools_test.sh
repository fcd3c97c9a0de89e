#!/bin/bash
# SPDX-License-Identifier: MIT
# "tagwire config", on interfaces of the test's own.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

conf=$dir/conf
parameters=/sys/module/tagwire/parameters

# Each test leaves the module as it found it.
clean_up()
{
	[[ -z ${watcher-} ]] || kill "$watcher"
	ip link delete group 7 2>/dev/null || true
	[[ ! -d $parameters ]] || rmmod tagwire
	modprobe tagwire
}

# interface NAME [ADDRESS...]
interface()
{
	trap clean_up EXIT
	{
		echo "link add $1 up group 7 type dummy"
		(($# == 1)) || printf "address add dev $1 %s\n" "${@:2}"
	} | ip -batch -
}

# As NAME/ADDRESS/PORT, oldest first.
rails()
{
	tagwire rail list | awk 'NR > 1 { print $1 "/" $2 "/" $3 }' | paste -sd' '
}

await_rails()
{
	local deadline=$((SECONDS + 60))

	until [[ $(rails) = "$1" ]]; do
		((SECONDS < deadline)) || fail "the rails are '$(rails)', not '$1'"
		sleep 0.2
	done
}

test_every_bad_line_is_named_and_nothing_changes()
{
	local line text output n=2 wanted=()

	interface cf0 10.88.0.1/24
	printf 'rail cf0\nset lanes 5\n' >"$conf"
	while IFS='|' read -r line text; do
		printf '%b\n' "$line" >>"$conf"
		wanted+=("$conf:$((++n)): $text")
	done <<-'END'
		rails cf0|a line starts with rail, set or key, not "rails"
		rail --port 900|rail needs a name pattern or a subnet
		rail 10.88.0|"10.88.0" is not a subnet
		rail 10.88.0.*|"10.88.0.*" is not a subnet
		rail cf0 10.88.0.0/33|"10.88.0.0/33" is not a subnet
		rail cf0,cf1|"cf0,cf1" is not one pattern
		rail cf0 cf1|unexpected "cf1"
		rail "cf*"|leave the quotes out
		rail cf0\xc2\xa0|column 9 has the byte 0xc2
		rail cf\0|column 8 has the byte 0x00
		rail cf0 --addr 10.88.0.1|--address differs from node to node
		rail cf0 --dry-run|--dry-run is not an option of a rail
		rail cf0 --allow nobody|"nobody" is not a prefix
		rail cf0 --port|--port needs a value
		# old\rrail cf0\r|a line must end with LF
		key secret|key takes a file's absolute path
		set lanes|set takes one name and one value
		set ../lanes 1|"../lanes" is not a parameter's name
		set lanes=6|line 2 has set lanes already
	END
	output=$(tagwire config apply "$conf" 2>&1) && fail "it was accepted"
	for text in "${wanted[@]}"; do
		[[ $output = *"$text"* ]] || fail "no '$text' in: $output"
	done
	expect_equal "$(wc -l <<<"$output")" ${#wanted[@]}
	expect_equal "$(rails)/$(<$parameters/lanes)" /32
	expect_failure 1 'cannot open' tagwire config check "$dir/missing"
	expect_failure 1 'cannot read' tagwire config check "$dir"
}

test_first_matching_line_picks_an_interface()
{
	interface cf0 10.88.0.1/24 '10.89.0.1/24 label cf0:b'
	interface cf1 10.90.0.1/24 'fd88::1/64 nodad'
	interface cf2 'fd89::1/64 nodad'
	interface cf3 10.89.1.1/24
	interface down0 10.89.0.9/24
	ip link set down0 down
	printf '%b\r\n' '\xef\xbb\xbf# r\xc3\xa9seau' '\trail  10.89.0.0/24 --port 900 # second' \
		'rail cf[01] ::/0' 'rail cf*' 'rail lo' 'set lanes = 5' >"$conf"
	expect_equal "$(tagwire config check --json "$conf" |
		jq -r 'map("\(.line):\(.interface)") | join(" ")')" '2:cf0 3:cf1 4:cf3'
	expect_equal "$(rails)" ''
	expect_equal "$(tagwire config apply --json "$conf" |
		jq -r '"\(.line):\(.interface)"' | xargs)" '2:cf0 3:cf1 4:cf3'
	expect_equal "$(rails)" 'cf0/10.89.0.1/900 cf1/fd88::1/921 cf3/10.89.1.1/921'
	expect_equal "$(<$parameters/lanes)" 5

	echo 'rail cf0 --port 901' >"$conf"
	expect_equal "$(tagwire config apply "$conf")" ''
	expect_equal "$(rails)" 'cf0/10.89.0.1/900 cf1/fd88::1/921 cf3/10.89.1.1/921'
}

test_a_refused_line_does_not_stop_the_others()
{
	local output

	interface cf0 10.88.0.1/24
	interface cf1 10.89.0.1/24
	printf '%s\n' 'set link_timeout_ms 1' 'set no_such 1' 'set rails cf0' \
		'rail cf0 --port 2000' 'set lanes 5' 'rail cf1' >"$conf"
	expect_failure 1 ':2: the loaded module has no' tagwire config check "$conf"
	rmmod tagwire
	output=$(tagwire config apply "$conf" 2>&1) && fail "it was accepted"
	[[ $output = *':1: cannot set'*':2: the loaded'*':3: rails stays'*':4: cannot add cf0'* ]] ||
		fail "$output"
	expect_equal "$(rails)/$(<$parameters/lanes)" cf1/10.89.0.1/921/5

	rmmod tagwire
	echo 'set rails cf0' >"$conf"
	tagwire config apply "$conf"
	expect_equal "$(rails)" cf0/10.88.0.1/921
}

test_no_rail_without_its_key()
{
	interface cf0 10.88.0.1/24
	printf '%s\n' 'rail cf0' "key $dir/key" >"$conf"
	expect_failure 1 ':2: cannot open' tagwire config watch "$conf"
	echo short | install -m 600 /dev/stdin "$dir/key"
	expect_failure 1 'not a file of 16 to 1024 bytes' tagwire config apply "$conf"
	head -c 32 /dev/urandom | install -m 640 /dev/stdin "$dir/key"
	expect_failure 1 "root's alone" tagwire config check "$conf"
	expect_failure 1 'no rail is added' tagwire config apply "$conf"
	echo 'set rails cf0' >>"$conf"
	expect_failure 1 ':3: these would listen before' tagwire config apply "$conf"
	expect_equal "$(rails)" ''
}

test_watch_follows_interfaces_addresses_and_reloads()
{
	interface cf0 10.88.0.1/24
	printf '%s\n' 'rail cf*' 'set lanes 5' >"$conf"
	tagwire config watch --json "$conf" >"$dir/added" &
	watcher=$!
	await_rails cf0/10.88.0.1/921
	tagwire rail del cf0

	interface cf1
	ip address add 10.89.0.1/24 dev cf1
	await_rails cf1/10.89.0.1/921
	ip -batch - <<-END
		address add 10.90.0.1/24 dev cf1
		address delete 10.89.0.1/24 dev cf1
	END
	await_rails cf1/10.90.0.1/921

	rmmod tagwire
	modprobe tagwire
	await_rails 'cf0/10.88.0.1/921 cf1/10.90.0.1/921'
	expect_equal "$(<$parameters/lanes)" 5
	expect_equal "$(head -n 4 "$dir/added" | jq -r .address | xargs)" \
		'10.88.0.1 10.89.0.1 10.90.0.1 10.88.0.1'
}

run_tests "$@"
