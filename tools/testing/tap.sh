# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Count TAP results. Whatever is not a clear pass is a failure.

passed=0
failures=()

# verdict 1|0 NAME
verdict()
{
	if (($1)); then
		passed=$((passed + 1))
		echo "ok     $2"
	else
		failures+=("$2")
		echo "FAILED $2"
	fi
}

# The tap_* helpers work on the variables of tap_read.

# A test's diagnostics come before its result, and matter only if it failed.
tap_fail()
{
	((${#notes[@]} == 0)) || printf '       %s\n' "${notes[@]}"
	verdict 0 "$label $program: $1"
	notes=()
	bad=1
}

tap_end()
{
	if [[ -z $plan ]]; then
		tap_fail "printed no plan, exit status $1"
	elif ((plan != count)); then
		tap_fail "ran $count of $plan tests, exit status $1"
	elif ((count == 0)); then
		tap_fail "ran no tests"
	elif [[ $1 != 0 ]] && ((!bad)); then
		tap_fail "exit status $1"
	fi
	program=
}

# tap_read LABEL: read programs' output, each between "@@ begin NAME" and
# "@@ end STATUS". Indented results belong to a subtest and are not counted.
tap_read()
{
	local label=$1 program='' plan count bad line name notes=()
	local result='^(not )?ok( [0-9]+)?( -)?( (.*))?$'
	local skip='^ *ok.*# *([Ss][Kk][Ii][Pp]|XFAIL|TODO)'

	while IFS= read -r line || [[ -n $line ]]; do
		if [[ $line = '@@ begin '* ]]; then
			program=${line#@@ begin } plan='' count=0 bad=0 notes=()
		elif [[ $line = '@@ end '* ]]; then
			tap_end "${line#@@ end }"
		elif [[ $line =~ ^1\.\.([0-9]+) ]]; then
			plan=${BASH_REMATCH[1]}
		elif [[ $line =~ $result ]]; then
			count=$((count + 1))
			name=${BASH_REMATCH[5]:-test $count}
			if [[ $line = not* || $line =~ $skip ]]; then
				tap_fail "$name"
			else
				verdict 1 "$label $program: $name"
				notes=()
			fi
		elif [[ $line =~ $skip || $line = 'Bail out!'* ]]; then
			tap_fail "$line"
		elif [[ -n $line ]]; then
			notes+=("$line")
		fi
	done
	[[ -z $program ]] || tap_fail "did not finish"
}

summary()
{
	((passed + ${#failures[@]})) || verdict 0 "no test ran"
	if ((${#failures[@]})); then
		printf '\nFailures:\n'
		printf '  %s\n' "${failures[@]}"
	fi
	echo "$passed passed, ${#failures[@]} failed"
	((${#failures[@]} == 0))
}
