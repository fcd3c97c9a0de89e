#!/bin/bash
# SPDX-License-Identifier: MIT
# A short soak, and that the soak notices each kind of fault.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

test_mix()
{
	tagwire-soak --seconds 25
}

# notices FAULT TEXT [OPTION...]: one host is enough for that, and quicker.
notices()
{
	TAGWIRE_VM_HOSTS=1 expect_failure 1 "$2" tagwire-soak --plant "$1" "${@:3}"
}

test_planted_faults()
{
	notices lose 'is lost, or overtaken'
	notices reorder 'is lost, or overtaken'
	notices repeat 'is repeated'
	notices corrupt 'is wrong at byte'
	# That is how "tagwire why" names a worker.
	notices hang ' (tagwire-soak) ' --patience 3
}

run_tests "$@"
