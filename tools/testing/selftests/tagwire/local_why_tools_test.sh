#!/bin/bash
# SPDX-License-Identifier: MIT
# The commands that inspect a host, on processes that really hang.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"
# shellcheck source=tools/testing/selftests/tagwire/support/stuck.sh
. "${0%/*}/support/stuck.sh"

test_each_cause()
{
	begin_scene
	# The chatter opens lanes, so the stray message stays in one.
	act picky chatter stray 50 recv stray 7
	act stray chatter picky 50 send picky 8
	act hen recv egg 1
	act egg long hen 2
	act patient recv paused 1
	act paused
	act widow recv leaver 1 recv any 2
	act leaver send widow 1 exit any 0
	act firehose flood bucket 200
	act bucket
	act faulter fault paused 3
	eventually test -e paused.done
	kill -STOP "${pid[paused]}"

	eventually finds command \
		'near-miss:picky near-miss:hen deadlock:egg,hen stopped:paused gone:- budget:bucket
		page-fault:faulter'
	said tagwire why --all
	expect_said "pid ${pid[leaver]} is gone" "kill -CONT ${pid[paused]}" \
		"All of them are from pid ${pid[firehose]}" 'and its budget is 64' \
		"waits for tag 7 from pid ${pid[stray]}; a message from pid ${pid[stray]} with tag 8"
	finds command stopped:paused "${pid[patient]}"
	tagwire why "${pid[stray]}" | grep 'No sign of a hang'

	said tagwire queues "${pid[egg]}"
	grep -E "^unfinished +send +pid ${pid[hen]} +2 +- +1 MiB +[0-9]+ s +kernel +receive" "$dir/output"
	holds '.[0] | (.entries | length) == 5 and .left_out > 50' \
		tagwire queues --json --limit 5 "${pid[bucket]}"
	said tagwire ps
	grep -E "^ *${pid[hen]} .* root +waiting +1 +1 +1 +0 .*iB +hen" "$dir/output"
	expect_failure 1 "pid $$ has no endpoint" tagwire ps $$
	holds '. == []' setpriv --reuid 1000 --inh-caps=-all tagwire ps --json
}

test_a_busy_endpoint_hides_no_other()
{
	begin_scene
	act busy recv busy 1
	act odd recv odd 1
	eventually holds 'map(.posted) == [1, 1]' tagwire ps --json
	tagwire ps --json "${pid[busy]}" | jq '.[0].id' >id
	cat id >/sys/kernel/debug/tagwire/hold &
	pid[holder]=$!
	eventually expect_failure 0 "left out the queues of pid ${pid[busy]}" tagwire queues
	eventually finds command deadlock:odd
}

test_a_cgroup_is_a_job()
{
	local job=/sys/fs/cgroup/job_7

	begin_scene
	mkdir -p $job/step
	act inside recv outside 1 unsubmitted outside 2
	act outside
	echo "${pid[inside]}" >$job/step/cgroup.procs
	eventually finds command awaited:outside --cgroup job_7
	holds 'map(.command) == ["inside"]' tagwire ps --json --cgroup $job
	holds 'map(.command) == ["inside"]' tagwire queues --json --cgroup /job_7/step
	holds '.endpoints | map(.command) == ["inside"]' tagwire dump --cgroup job_7
	echo 1 >$job/cgroup.freeze
	eventually holds '.[0].state == "frozen"' tagwire ps --json --cgroup job_7
}

test_counters_and_rates()
{
	begin_scene
	act sender send sink 1 flood sink 3 long sink 2
	act sink recv sender 2
	eventually test -e sender.done
	said tagwire stats "${pid[sender]}"
	grep -E '^send +1 +3 +1 +1.0 MiB' "$dir/output"
	said tagwire stats --prometheus --endpoints
	grep -E '^tagwire_operations_total\{operation="send",path="zero_copy"\} [1-9]' "$dir/output"
	grep -E '^tagwire_endpoint_unexpected\{.*command="sink"\} 4$' "$dir/output"
	expect_equal "$(awk '$2 == "TYPE" { print $3 }' "$dir/output" | sort | uniq -d)" ''

	act ping chatter pong 1000000000
	act pong chatter ping 1000000000
	eventually holds '.endpoints | (.[:2] | map(.command) | sort) == ["ping", "pong"] and
		.[0].sent_per_second > 0 and .[0].received_per_second > 0 and
		.[2].sent_per_second == 0' tagwire top --json --count 1 --interval 0.3
	tagwire why "${pid[ping]}" | grep 'is making progress'
}

test_a_name_stays_text()
{
	local command

	begin_scene
	ACTOR_COMMAND=$'a"\n\e[2J\xff\\\xc2\x9bé' act odd recv odd 1
	eventually finds pid "deadlock:${pid[odd]}"
	for command in ps queues why 'top -n 1 -i 0.01' 'ps --json' dump 'stats -pe'; do
		# shellcheck disable=SC2086
		said tagwire $command >/dev/null
		expect_harmless
		expect_said 'x1b[2J' é
	done
	expect_said 'command="a\"\\x0a\\x1b[2J\\xff\\\\xc2\\x9bé"}'
}

# has_problem CHECK FIX: and that command cures it.
has_problem()
{
	expect_failure 3 "$1: " tagwire doctor --quiet
	expect_equal "$(tagwire doctor --quiet | sed -n 's/.*; fix: sudo //p')" "$2"
	$2
}

test_doctor()
{
	expect_equal "$(tagwire doctor --quiet)" ''
	holds 'map({(.check): .status}) | add | [.module, .library, .device, .provider, .rail] ==
		["ok", "ok", "ok", "ok", "warning"]' tagwire doctor --json
	expect_failure 3 'tagwire rail add' tagwire doctor --quiet --strict
	echo 'not a library' >"$dir/libtagwire-fi.so"
	FI_PROVIDER_PATH=$dir expect_failure 3 'provider: it does not load' tagwire doctor --quiet

	trap 'modprobe tagwire; chmod 666 /dev/tagwire' EXIT
	eventually rmmod tagwire
	expect_failure 1 'the module is not loaded' tagwire ps
	has_problem module 'modprobe tagwire'
	chmod 600 /dev/tagwire
	has_problem device 'chmod 666 /dev/tagwire'
	tagwire doctor --quiet
}

test_doctor_compares_versions()
{
	local version old module library

	version=$(</sys/module/tagwire/version)
	old=${version//[0-9]/0}
	module=$(modinfo -n tagwire)
	library=$(ldd "$(command -v tagwire)" | awk '/libtagwire/ { print $3 }')
	LC_ALL=C sed "s/${version//./\\.}\x00/$old\x00/g" "$module" >"$dir/tagwire.ko"
	LC_ALL=C sed "s/${version//./\\.}\x00/$old\x00/g" "$library" >"$dir/${library##*/}"

	LD_LIBRARY_PATH=$dir said tagwire doctor
	expect_said "$old in $dir/${library##*/}, but this command is $version"

	# shellcheck disable=SC2064
	trap "umount -q $module || true; reset-host" EXIT
	mount --bind "$dir/tagwire.ko" "$module"
	said tagwire doctor
	expect_said "$version is loaded, and $old is installed" 'fix: sudo modprobe -r tagwire &&'
	reset-host
	said tagwire doctor
	expect_said "$old is loaded and installed" 'is newer than the loaded module'
}

run_tests "$@"
