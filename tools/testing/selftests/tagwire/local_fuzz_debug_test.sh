#!/bin/bash
# SPDX-License-Identifier: MIT
# A short run of each target of tagwire-fuzz. The floors on its coverage are far below
# the usual, and fail a fuzzer whose endpoints have stopped talking.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

test_rings()
{
	tagwire-fuzz rings --runs 8 --min-blocks 2000
}

test_netlink()
{
	tagwire-fuzz netlink --runs 2 --min-blocks 1000
}

run_tests "$@"
