# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2034
# The parts that compare puts, gets, atomics and active messages: tagwire perf
# against ucx_perftest.

# Operations in flight in a stream, which is ucx_perftest's default, and in a chain.
WINDOW=32
declare -A next_counts sized

# ucx_tests PEER: a line for each, as "NAME LEGS FIRST-COUNT SIZE OPTION...".
# A name ends in latency, rate or bandwidth. A ping-pong has two legs.
ucx_tests()
{
	echo 'put-latency 2 100 8 -t ucp_put_lat'
	echo 'get-latency 1 100 8 -t ucp_get'
	echo 'fetch-add-latency 1 100 8 -t ucp_fadd'
	if [[ $other ]]; then
		echo 'put-rate 1 1000 8 -t ucp_put_bw'
		echo "put-bandwidth 1 4 $MIB -t ucp_put_bw"
		echo "get-bandwidth 1 4 $MIB -t ucp_get -O $WINDOW"
	elif [[ $1 != */mapped ]]; then
		echo 'active-latency 2 100 8 -t ucp_am_lat'
	fi
}

# ucx_batch PEER: the file of tests for ucx_perftest.
ucx_batch()
{
	local name count size options

	while read -r name _ count size options; do
		[[ -z ${sized[$1]-} ]] || count=${next_counts[$1 $name]}
		echo "$name $options -s $size -n $count -w $((count / 8 + (size < MIB ? 20 : 2)))"
	done < <(ucx_tests "$1")
}

# ucx_serve PORT BATCH COMMAND...: prints a line once it listens or has failed.
ucx_serve()
{
	local listening batch

	printf -v listening ':%04X 0*:0* 0A' "$1"
	batch=$(mktemp)
	echo "$2" >"$batch"
	timeout "$PATIENCE" "${@:3}" -p "$1" -b "$batch" >/dev/null &
	until grep -q "$listening" /proc/net/tcp || ! kill -0 $! 2>/dev/null; do
		sleep 0.1
	done
	echo ready
	wait $! || true
	rm "$batch"
}

# ucx_pair BATCH COMMAND...: the client's rows. Each has a test's name and
# count; its median, recent and mean microseconds; and last, its mean rate.
ucx_pair()
{
	local server=(ucx_serve "$port" "$@" -c 1) client=(localhost -c 0)

	if [[ $other ]]; then
		server=(on_other bash -c "PATIENCE=$PATIENCE; $(declare -f ucx_serve); ucx_serve \"\$@\"" - "$port" "$@")
		client=("$other_address")
	fi
	echo "$1" >"$tmp/batch"
	"${server[@]}" | {
		read -r _
		timeout "$PATIENCE" "${@:2}" "${client[@]}" -p "$port" -b "$tmp/batch" -f -v
	}
}

# ucx_run PEER: sets rows. ucx_perftest cannot run for a time, so each run
# sizes the peer's next one to take as long as tagwire's do.
ucx_run()
{
	local settings=() name legs

	ucx_settings "$1"
	# UCX 1.22's streams of accesses end with a fence, which otherwise hangs on rxe.
	[[ ! $other ]] || settings+=(UCX_FENCE_MODE=weak)
	# Its buffers then come from malloc(), and no peer can map them.
	[[ $1 != */heap ]] || settings+=(UCX_ALLOC_PRIO=heap)
	port=$((port + 1))
	rows=$(ucx_pair "$(ucx_batch "$1")" env "${settings[@]}" \
		"${prefixes[${1%%/*}]-/usr}/bin/ucx_perftest") || return
	while read -r name legs _; do
		next_counts[$1 $name]=$(awk -F, -v name="$name" -v legs="$legs" -v seconds="$seconds" \
			'$1 == name { printf "%d", 1 + seconds * $9 / legs }' <<<"$rows")
	done < <(ucx_tests "$1")
	sized[$1]=yes
}

# ucx NAME. A peer's failure costs only this round's samples.
ucx()
{
	local peer=${1#control:} group=$part rows

	if ! { [[ ${sized[$peer]-} ]] || ucx_run "$peer"; } || ! ucx_run "$peer"; then
		printf '%s\n%s failed, or the machine is too busy\n' "$rows" "$1" >&2
		sized[$peer]=''
		return
	fi
	[[ $peer != */mapped ]] || group=mapped
	awk -F, -v group="$group" -v name="$1" -v bytes="$MIB" '
		{ measure = group "-" $1 }
		sub(/latency$/, "", measure) {
			print measure "median", name, $3
			print measure "mean", name, $5
		}
		$1 ~ /rate$/ { print measure, name, $9 }
		$1 ~ /bandwidth$/ { print measure, name, bytes / $5 }' <<<"$rows"
}

# The same heap memory meets UCX's heap memory, and the memory that UCX maps.
our_accesses()
{
	perf put get fetch-add active --size 8 | awk '{
		print "access-" $NF "-mean", "tagwire", $4
		if ($NF != "active")
			print "mapped-" $NF "-mean", "tagwire", $4
	}'
}

our_remote_accesses()
{
	perf put get fetch-add put-stream --size 8 --chain $WINDOW | awk '
		$NF == "put-stream" { print "remote-access-put-rate", "tagwire", $3; next }
		{
			print "remote-access-" $NF "-median", "tagwire", $3
			print "remote-access-" $NF "-mean", "tagwire", $4
		}'
	perf put-stream get-stream --size "$MIB" --window $WINDOW | awk '
		sub(/stream$/, "bandwidth", $NF) { print "remote-access-" $NF, "tagwire", $5 }'
}

access_turn()
{
	case $part:$1 in
	access:tagwire) our_accesses ;;
	*:tagwire) our_remote_accesses ;;
	*) ucx "$1" ;;
	esac
}

part_access()
{
	local seconds=0.25

	contenders=(tagwire)
	add_peers ucx posix/heap posix,cma/heap
	add_control
	add_peers ucx posix/mapped
	add_control
	in_rounds "$rounds" take_turns access_turn
}

part_remote_access()
{
	local seconds=0.5

	contenders=(tagwire)
	add_peers ucx rc,ud
	add_control
	in_rounds "$rounds" take_turns access_turn
}
