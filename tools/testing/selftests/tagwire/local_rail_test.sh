#!/bin/bash
# SPDX-License-Identifier: MIT
# "tagwire rail" and the module's parameters, on an interface of the test's own.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

dev=rail0
defaults="$dev 10.88.0.1 921 rc,ud,tcp rail_rxe 0 - 10.88.0.0/22"

# The rail goes with it, at the end of the test.
plain_interface()
{
	trap 'ip link delete $dev 2>/dev/null || true' EXIT
	ip -batch - <<-END
		link add $dev type dummy
		link set $dev up
		address add 10.88.0.1/22 dev $dev
		address add 10.89.0.1/16 dev $dev
		address add fd88::1/64 dev $dev nodad
	END
}

rdma_interface()
{
	plain_interface
	trap 'rdma link delete rail_rxe 2>/dev/null || true; ip link delete $dev 2>/dev/null || true' EXIT
	modprobe -a crc32_generic rdma_rxe
	rdma link add rail_rxe type rxe netdev $dev
}

# Prints how many there are for RDMA, and for TCP other than the rig's own.
listeners()
{
	echo "$(rdma resource show cm_id | grep -c 'LISTEN.*tagwire')" "$(ss -Hlt '! src 10.77.0.1' | wc -l)"
}

# rails [LAUNCHER...]: a line for each.
rails()
{
	"$@" tagwire rail list --json | jq -r '.[] | [.interface, .address, .port,
		(.transports | join(",")), .device // "-", .dscp, .service_level // "-",
		(.allow | join(","))] | join(" ")'
}

await_rails()
{
	local tries=200

	until [[ $(rails) = "$1" ]]; do
		((--tries)) || expect_rails "$1"
		sleep 0.1
	done
}

expect_rails()
{
	expect_equal "$(rails)" "$1"
}

test_only_a_rail_listens()
{
	rdma_interface
	expect_rails ''
	expect_equal "$(listeners)" '0 0'
	tagwire rail add $dev
	expect_rails "$defaults"
	expect_equal "$(listeners)" '2 1'
	expect_failure 1 'a rail already' tagwire rail add $dev --port 900
	tagwire rail del $dev
	expect_rails ''
	expect_equal "$(listeners)" '0 0'
	expect_failure 1 'not a rail' tagwire rail del $dev
}

test_options_are_kept()
{
	rdma_interface
	tagwire rail add $dev --address 10.89.0.1 --port 1023 --allow 10.0.0.0/8 --allow 192.0.2.7 \
		--transport tcp,ud --dscp 63 --sl 15
	expect_rails "$dev 10.89.0.1 1023 ud,tcp rail_rxe 63 15 10.0.0.0/8,192.0.2.7/32"
	expect_equal "$(listeners)" '1 1'
	tagwire rail del $dev
	tagwire rail add --address fd88::1 $dev --transport rc --sl 0
	expect_rails "$dev fd88::1 921 rc rail_rxe 0 0 fd88::/64"
	expect_equal "$(listeners)" '1 0'
}

test_rail_outlives_its_device()
{
	rdma_interface
	tagwire rail add $dev
	rdma link delete rail_rxe
	expect_rails "${defaults/rc,ud,tcp rail_rxe/tcp -}"
	rdma link add rail_rxe type rxe netdev $dev
	await_rails "$defaults"
}

test_module_says_what_is_wrong()
{
	plain_interface
	expect_failure 1 'no RDMA device' tagwire rail add $dev --transport rc
	expect_failure 1 'no RDMA device' tagwire rail add lo --transport ud,tcp
	expect_failure 1 'must be privileged' tagwire rail add $dev --port 1024
	expect_failure 1 'must be privileged' tagwire rail add $dev --port 1
	expect_failure 1 'address of the interface' tagwire rail add $dev --address 10.88.0.2
	expect_failure 1 "address's family" tagwire rail add $dev --allow fd88::/64
	expect_failure 1 'impossible length' tagwire rail add $dev --allow ::ffff:10.0.0.0/8
	expect_failure 1 'initial network namespace' unshare --net \
		sh -c 'ip link set lo up && exec tagwire rail add lo --transport rc'
	ip address flush dev $dev scope global
	expect_failure 1 'has no IPv4 or global IPv6' tagwire rail add $dev
	expect_rails ''
}

test_command_refuses_bad_arguments()
{
	local bad

	expect_failure 2 'usage: tagwire' tagwire
	expect_failure 2 'unknown command "rails"' tagwire rails
	expect_failure 2 'add, del or list' tagwire rail
	expect_failure 2 'unknown action "%s"' tagwire rail %s
	expect_failure 2 'needs an interface' tagwire rail add
	expect_failure 2 'unexpected "lo"' tagwire rail list lo
	expect_failure 2 'unknown option "--port"' tagwire rail del lo --port 1
	expect_failure 2 '--port needs a value' tagwire rail add lo --port
	expect_failure 2 '--port is a number from 1' tagwire rail add lo --port 0
	expect_failure 2 'not an IP address' tagwire rail add lo --address 10.1
	for bad in 10.0.0.0/33 10.0.0.0/ ::/129; do
		expect_failure 2 'not a prefix' tagwire rail add lo --allow $bad
	done
	for bad in '' 'rc,' ,rc r rcx RC; do
		expect_failure 2 'not a list of' tagwire rail add lo --transport "$bad"
	done
	expect_failure 2 '--dscp is a number from 0 to 63' tagwire rail add lo --dscp 64
	expect_failure 2 '--sl is a number from 0 to 15' tagwire rail add lo --sl 16
	expect_failure 2 'up to 16' tagwire rail add lo --allow=10.0.0.{0..16}
	expect_failure 1 'no interface is called "none"' tagwire rail add none
	[[ $(tagwire rail --help) = 'usage: tagwire rail add'* ]]
	[[ $(tagwire --version) = 'tagwire '[0-9]* ]]
}

test_only_administrators_change_rails()
{
	local user=(setpriv --inh-caps=-net_admin --bounding-set=-net_admin)

	rdma_interface
	expect_failure 1 CAP_NET_ADMIN "${user[@]}" tagwire rail add $dev
	tagwire rail add $dev
	expect_failure 1 CAP_NET_ADMIN "${user[@]}" tagwire rail del $dev
	expect_failure 1 CAP_NET_ADMIN unshare -rn tagwire rail del lo
	echo 'key none' | expect_failure 1 CAP_NET_ADMIN unshare -r tagwire config apply /dev/stdin
	expect_equal "$(rails "${user[@]}")" "$defaults"
	expect_equal "$(unshare --net tagwire rail list)" ''
}

test_rail_goes_with_its_interface()
{
	rdma_interface
	tagwire rail add $dev
	ip link delete $dev
	await_rails ''
}

load_module()
{
	modprobe tagwire "$@" && chmod 666 /dev/tagwire
}

test_module_parameters()
{
	local status=0

	rdma_interface
	rmmod tagwire
	! load_module rails=$dev,none || status=1
	! load_module link_timeout_ms=5 || status=1
	! load_module link_idle_ms=5 || status=1
	load_module rails=$dev || { load_module; status=1; }
	expect_equal $status 0
	[[ $(dmesg) = *'rails=none: no such interface'* ]]
	expect_rails "$defaults"
}

run_tests "$@"
