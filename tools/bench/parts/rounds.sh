# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# What all parts share. The variables are those of tools/bench/part.

# take_turns FUNCTION ARGUMENT...: calls FUNCTION CONTENDER ARGUMENT... for each of
# the contenders. Each time the next one starts, so that none always follows a pause.
take_turns()
{
	local i

	for i in "${!contenders[@]}"; do
		"$1" "${contenders[(turn + i) % ${#contenders[@]}]}" "${@:2}"
	done
	turn=$((turn + 1))
}

# in_rounds COUNT CMD...: no round but the first starts if it would end too late.
in_rounds()
{
	local round start=$SECONDS

	for ((round = 0; round < $1; round++)); do
		((!round || SECONDS + (SECONDS - start) / round <= limit)) || break
		echo "$part: round $((round + 1)) of up to $1, at $SECONDS s" >&2
		"${@:2}"
	done
}

# on_other CMD...: quoted for any shell, which @Q does not do for a newline.
on_other()
{
	local quoted

	printf -v quoted "'%s' " "${@//\'/\'\\\'\'}"
	# shellcheck disable=SC2029
	ssh -n "$other" "$quoted"
}

# find_library PKG-CONFIG-NAME: sets versions to Debian's and conda-forge's, and
# notes where the latter is.
find_library()
{
	local version record

	versions=()
	! version=$(pkg-config --modversion "$1") || versions+=("$1-$version")
	[[ -e $peers/complete ]] || return 0
	# Its record of a package is named NAME-VERSION-BUILD.json.
	record=("$peers/conda-meta/$1"-[0-9]*.json)
	version=${record[0]##*/}
	versions+=("${version%-*}")
	prefixes[${versions[-1]}]=$peers
}

# add_peers PKG-CONFIG-NAME SETTINGS...: each version of a library with each.
add_peers()
{
	local versions version settings=("${@:2}")

	find_library "$1"
	for version in "${versions[@]}"; do
		contenders+=("${settings[@]/#/$version/}")
	done
}

# The last contender runs twice.
add_control()
{
	contenders+=("control:${contenders[-1]}")
}

# ucx_settings NAME: adds to the array "settings" the variables that it needs.
ucx_settings()
{
	local version transports

	IFS=/ read -r version transports _ <<<"$1"
	settings+=("UCX_TLS=$transports")
	case $transports in
	tcp) settings+=("UCX_NET_DEVICES=$netdev") ;;
	rc* | ud*) settings+=("UCX_NET_DEVICES=$rdma_port") ;;
	esac
	# UCX 1.13 cannot connect over IPv4 on rxe. The next address is an IPv6 one.
	[[ $version != ucx-1.13.* || $rdma_port != rxe* ]] || settings+=(UCX_IB_GID_INDEX=2)
}

# repeat CMD...: a launch is slow, so each gives several samples.
repeat()
{
	local pass

	for ((pass = 0; pass < PASSES; pass++)); do
		"$@"
	done
}
