#!/bin/bash
# SPDX-License-Identifier: MIT
# The commands that look at rails and links.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"
# shellcheck source=tools/testing/selftests/tagwire/support/stuck.sh
. "${0%/*}/support/stuck.sh"

rail=$TAGWIRE_VM_NETDEV

test_ping()
{
	said tagwire ping --count 2 --interval 0 host2
	expect_said "72 bytes from 10.77.1.2 on $rail over " '2 of 2 came back.'
	holds '.received == 1 and .trips[0].bytes >= 4096 and .trips[0].rtt_us > 0' \
		tagwire ping --json --count 1 --mtu host2
	expect_failure 3 '0 of 1 came back.' tagwire ping --count 1 --port 900 host2
	expect_failure 1 'cannot ping host2' tagwire ping --rail lo host2
}

test_doctor()
{
	local rdma=ok

	[[ $TAGWIRE_VM_RAIL != tcp ]] || rdma=warning
	holds 'map(select(.check == "rail" or .check == "rdma" or .check == "gid" or
		.check == "mtu") | .status) == ["'$rdma'", "ok"]' tagwire doctor --json
	trap 'ip address flush dev lo to 10.77.1.1; ip address replace 10.77.1.1/24 dev $rail
		ip link set $rail mtu 4200' EXIT
	if [[ $TAGWIRE_VM_RAIL = rxe ]]; then
		ip link set "$rail" mtu 1500
		eventually expect_failure 3 "ip link set $rail mtu 4200" tagwire doctor --quiet --strict
	fi
	ip address del 10.77.1.1/24 dev "$rail"
	ip address add 10.77.1.1/32 dev lo
	expect_failure 3 'no longer has the address 10.77.1.1' tagwire doctor --quiet
}

end_outage()
{
	kill -KILL "${pid[@]}" || true
	on host2 kill "$far"
	reset-host
	on host2 reset-host
}

test_a_link_goes_down()
{
	begin_scene
	reset-host link_timeout_ms=30000
	on host2 reset-host link_timeout_ms=30000
	far=$(on host2 sh -c 'actor far >/dev/null 2>&1 & echo $!')
	trap end_outage EXIT
	tagwire monitor >events &
	pid[monitor]=$!
	eventually on host2 test -e far.done
	# shellcheck disable=SC2094 # They are on different hosts.
	on host2 cat far >far
	act near send far 1 recv far 2

	eventually finds host unseen:10.77.1.2
	holds 'any(.state == "up" and .pairs == 1 and .frames_sent > 0)' tagwire links --json
	said tagwire links
	grep -E "^10.77.1.2 +$rail +[a-z]+ +up +1 " "$dir/output"
	tagwire stats --prometheus | grep -E '^tagwire_link_up\{address="10.77.1.2",.*\} 1$'
	{ tagwire dump && on host2 tagwire dump; } >dumps
	finds command awaited:far --from dumps

	on host2 tc qdisc add dev "$rail" root netem loss 100%
	act late send far 1
	eventually holds '.[0].entries | any(.waits_for == "wire-up")' \
		tagwire queues --json "${pid[late]}"
	eventually finds host link-down:10.77.1.2 "${pid[near]}"
	eventually grep -E '^[-0-9T:.]+Z 10.77.1.2 lost: .* stopped answering' events
}

run_tests "$@"
