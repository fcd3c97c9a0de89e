#!/bin/bash
# SPDX-License-Identifier: MIT
# The module's files in sysfs, and their descriptions in Documentation/ABI.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

abi=${0%/*}/../../../../Documentation/ABI/testing
dev=sysfs0
rail=/sys/class/net/$dev/tagwire

add_rail()
{
	trap 'ip link delete $dev 2>/dev/null || true' EXIT
	ip -batch - <<-END
		link add $dev type dummy
		link set $dev up
		address add 10.87.0.1/22 dev $dev
	END
	tagwire rail add $dev "$@"
}

test_files_and_descriptions_agree()
{
	local files

	add_rail
	mapfile -t files < <(find /sys/class/misc/tagwire/{counters,limits} $rail -type f)
	diff <(printf '%s\n' "${files[@]/$dev/<iface>}" | sort) \
		<(awk '$1 == "What:" && $2 !~ /\/$/ { print $2 }' "$abi"/sysfs-* | sort)
	expect_equal "$(cat "${files[@]}" | wc -l)" ${#files[@]}
	expect_equal "$(cat /sys/class/misc/tagwire/{counters,limits}/* | grep -cvx '[0-9]\+')" 0
	tagwire rail del $dev
	[[ ! -e $rail ]] || fail "$rail has outlived its rail"
}

# Here the interface goes before its rail.
test_rail_shows_its_settings()
{
	add_rail --port 900 --dscp 26 --allow 10.87.0.0/24 --allow 10.86.0.0/16
	expect_equal "$(paste -d, $rail/{address,port,transports,rdma_device,dscp,service_level,allow})" \
		'10.87.0.1,900,tcp,,26,,10.87.0.0/24 10.86.0.0/16'
}

run_tests "$@"
