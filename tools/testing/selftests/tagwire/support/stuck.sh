# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the tests that look at processes that hang. Needs tools.sh.
# shellcheck disable=SC2154 # dir

declare -A pid

# Goes to an empty directory, which every host has. What the test starts ends with it.
begin_scene()
{
	local scene

	scene=$(mktemp -d -p "$dir")
	((TAGWIRE_VM_HOSTS == 1)) || on host2 mkdir -p "$scene"
	trap 'kill -KILL "${pid[@]}" 2>/dev/null || true; wait' EXIT
	cd "$scene" || exit
}

# act NAME [STEP PEER NUMBER]...: see stuck/actor.c.
act()
{
	actor "$@" &
	pid[$1]=$!
}

# eventually CMD...: repeats it until it succeeds, and shows its last output if not.
eventually()
{
	local end=$((SECONDS + 300))

	until ("$@") >"$dir/attempt" 2>&1; do
		((SECONDS < end)) || fail "$*: $(<"$dir/attempt")"
		sleep 1
	done
}

# holds FILTER CMD...: jq finds it true of what the command prints.
holds()
{
	"${@:2}" >"$dir/json" || (($? == 3))
	jq -e "$1" "$dir/json" || fail "not $1: $(<"$dir/json")"
}

# finds KEY 'CAUSE:KEY,KEY ...' ARGUMENT...: what "why" does, in any order.
finds()
{
	local status=0

	tagwire why --json "${@:3}" >"$dir/json" || status=$?
	jq '.findings[].processes |= sort_by(.rank, .command)' "$dir/json" | causes "$1" |
		xargs -n 1 | sort >"$dir/found"
	expect_equal "$status $(xargs <"$dir/found")" "3 $(xargs -n 1 <<<"$2" | sort | xargs)"
}

# said CMD...: runs it for expect_said.
said()
{
	"$@" | tee "$dir/output" || (($? == 3))
}
