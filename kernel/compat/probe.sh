#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# usage: probe.sh DIRECTORY COMPILER [FLAG...]
#
# Prints "#define TGW_HAVE_<NAME>" for each DIRECTORY/<name>.c that compiles.
# Backports make version numbers useless for this.
set -eu

directory=$1
shift

for probe in "$directory"/*.c; do
	name=$(basename "$probe" .c | tr '[:lower:]' '[:upper:]')
	if "$@" -Wno-error -Werror=implicit-function-declaration \
		-Werror=incompatible-pointer-types -Werror=int-conversion \
		-fsyntax-only "$probe" 2>/dev/null; then
		echo "#define TGW_HAVE_$name"
	fi
done
