# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# The benchmark on real hosts. The variables are those of run.

# at HOST CMD...: needs no ssh for this host.
at()
{
	local host=$1

	shift
	if [[ $host = "$HOSTNAME" ]]; then
		"$@"
	else
		# shellcheck disable=SC2029
		ssh -n "$host" "${*@Q}"
	fi
}

# rails_of HOST: lines of "INTERFACE TRANSPORTS".
rails_of()
{
	at "$1" "$build/bin/tagwire" rail list |
		awk 'NR == 1 { while (++column <= NF && $column != "TRANSPORTS"); next } { print $1, $column }'
}

check_hosts()
{
	local host

	((${#hosts[@]} == 1 || ${#hosts[@]} == 2)) || die "--hosts takes one name or two"
	for host in "${hosts[@]}"; do
		[[ $host != -* ]] || die "'$host' is not a host's name"
		at "$host" true || die "cannot reach $host by ssh"
		at "$host" test -x "$build/bin/traffic-tagwire" ||
			die "$host lacks $build; it needs this directory at the same path"
		at "$host" test -w /dev/tagwire || die "$host has no /dev/tagwire; load the module there"
	done
	((${#hosts[@]} == 2)) || return 0
	rails=$(rails_of "${hosts[0]}")
	[[ $rails || ! $(rails_of "${hosts[1]}") ]] || die "${hosts[1]} has a rail, and ${hosts[0]} none"
	: "${interface:=${rails%% *}}"
	[[ $interface ]] || die "${hosts[0]} has no rail; name an interface with --interface"
	[[ ! $rails || $rails = "$interface "* ]] ||
		die "programs on ${hosts[0]} use its oldest rail, which is not $interface"
}

# change_rails ARGUMENT...
change_rails()
{
	local host sudo status=0

	for host in "${hosts[@]}"; do
		sudo=()
		[[ $(at "$host" id -u) = 0 ]] || sudo=(sudo -n)
		at "$host" "${sudo[@]}" "$build/bin/tagwire" rail "$@" >&2 || status=1
	done
	return $status
}

# part_on_hosts PART LIMIT [OTHER-HOST INTERFACE]
part_on_hosts()
{
	at "${hosts[0]}" env "TAGWIRE_BUILD=$build" "TAGWIRE_CACHE=$cache" \
		"$top/tools/bench/part" "$1" "${rounds:-9}" "${@:2}"
}

# with_rail TRANSPORT CMD...: a rail that lasts as long as the command.
with_rail()
(
	trap 'change_rails del "$interface"' EXIT
	change_rails add "$interface" --transport "$1" && "${@:2}"
)

# on_hosts PART TRANSPORT LIMIT. An administrator's rail is left as it is.
on_hosts()
{
	local pair=(part_on_hosts "$1" "$3" "${hosts[1]-}" "$interface")

	if [[ $1 =~ ^(calls|scale|load)$ ]]; then
		say "skipping $1, which changes its hosts, and so runs only in guests"
	elif [[ $2 = none ]]; then
		part_on_hosts "$1" "$3"
	elif ((${#hosts[@]} == 1)); then
		say "skipping $1, which needs two hosts"
	elif [[ ! $rails ]]; then
		with_rail "$2" "${pair[@]}"
	elif [[ $rails = "$interface $2"* || $1 = idle ]]; then
		"${pair[@]}"
	else
		say "skipping $1: the rail prefers another transport; delete it to measure them all"
	fi
}
