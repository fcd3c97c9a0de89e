#!/bin/bash
# SPDX-License-Identifier: MIT
# The cluster key, as the configuration file sets it on two hosts.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

# give_key none|TEXT [on HOST]
give_key()
{
	local line='key /run/key'

	[[ $1 != none ]] || line='key none'
	"${@:2}" sh -ec "umask 77; echo $1 >/run/key; echo $line | tagwire config apply /dev/stdin"
}

ping_host2()
{
	tagwire ping --count 1 10.77.1.2
}

test_only_hosts_with_the_same_key_connect()
{
	trap 'give_key none; give_key none on host2' EXIT
	give_key the-first-key-of-the-cluster
	expect_failure 3 'same cluster key' ping_host2
	give_key the-other-key-of-the-cluster on host2
	expect_failure 3 'same cluster key' ping_host2
	give_key the-first-key-of-the-cluster on host2
	ping_host2
	give_key none
	expect_failure 3 'same cluster key' ping_host2
	give_key none on host2
	ping_host2
}

run_tests "$@"
