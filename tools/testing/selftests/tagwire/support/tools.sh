# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the tests of the tagwire command and the examples.

# One for each way that a message can travel, and the edges of a word.
# shellcheck disable=SC2034
every_size=0,1,7,8,9,200,1000,5000,20000,70000,1048577
# The tests of perf that take any size, other than those of tagged messages.
# shellcheck disable=SC2034
one_sided=({put,get,active}{,-stream})

dir=$(mktemp -d /dev/shm/tools-test.XXXXXX)
trap 'rm -rf "$dir"' EXIT

fail()
{
	echo "$*" >&2
	exit 1
}

# expect_equal ACTUAL EXPECTED
expect_equal()
{
	[[ $1 = "$2" ]] || fail "got '$1', not '$2'"
}

# expect_failure STATUS TEXT CMD...
expect_failure()
{
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	[[ $status = "$1" && $output = *"$2"* ]] ||
		fail "${*:3}: got status $status and '$output', not $1 and '$2'"
}

# expect_said TEXT...: each is in $dir/output.
expect_said()
{
	local text

	for text; do
		[[ $(<"$dir/output") = *"$text"* ]] || fail "no '$text' in: $(<"$dir/output")"
	done
}

# $dir/output is UTF-8 with no control character but newlines, and no bidi override.
expect_harmless()
{
	iconv -f UTF-8 -t UTF-8 "$dir/output" >/dev/null
	! LC_ALL=C grep -aP '[\x00-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' "$dir/output" ||
		fail 'the output has control characters'
}

# causes KEY: the findings of "why --json" on standard input, as CAUSE:KEY,KEY.
causes()
{
	jq -r --arg key "$1" '[.findings[] |
		"\(.cause):\([.processes[][$key] // "-" | tostring] | join(","))"] | join(" ")'
}

# column N: that column of perf's rows on standard input, joined by commas.
column()
{
	awk -v n="$1" '$1 ~ /^[0-9]/ { printf "%s%s", rows++ ? "," : "", $n }'
}

# repeated N TEXT: joined by commas.
repeated()
{
	seq "$1" | sed "s/.*/$2/" | paste -sd,
}

# serve CMD...: start a perf server. Sets server to its pid, and port.
serve()
{
	local output

	exec {output}< <(exec "$@" --port 0 2>"$dir/server-errors")
	server=$!
	read -r _ _ _ _ port <&"$output" || fail "no server: $(<"$dir/server-errors")"
}

# expect_server_failure TEXT
expect_server_failure()
{
	local status=0

	wait "$server" || status=$?
	[[ $status = 1 && $(<"$dir/server-errors") = *"$1"* ]] ||
		fail "server: got status $status and '$(<"$dir/server-errors")', not '$1'"
}

# Prints lines that are easy to sort wrongly, the last without its newline.
awkward_text()
{
	printf 'a\0b\na\0a\na\n\0\n\n\na\t\na \n\377\n\200\r\nA\n'
	seq 3000
	printf 'the same line\n%.0s' {1..500}
	printf '%0300d\n' 3 1 2 1
	printf '%0300000d\n' 2 1
	printf 'no newline'
}

# run_tests [NAME]: the functions named test_*, or one of them, as TAP.
run_tests()
{
	local names=("$@") name n=0 status=0

	(($#)) || mapfile -t names < <(compgen -A function test_ | cut -d_ -f2-)
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		# Not in a condition, where "set -e" would have no effect.
		(set -eo pipefail; "test_$name") </dev/null >"$dir/log" 2>&1
		case $? in
		0) echo "ok $((++n)) $name" ;;
		*)
			sed 's/^/# /' "$dir/log"
			echo "not ok $((++n)) $name"
			status=1
			;;
		esac
	done
	return $status
}
