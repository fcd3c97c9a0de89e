# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Runs each contender's traffic-* job, which sleeps until it gets an order. One that
# fails or hangs is ended, and gives no more samples until the next round.

declare -A job_pid job_in job_out answer

# job_command NAME RANKS: sets the arrays "settings" and "program".
job_command()
{
	local name=${1#control:} library variant

	IFS=/ read -r library variant _ <<<"$name"
	settings=("TRAFFIC_PACKET_COUNTER=$packet_counter")
	[[ ! ${prefixes[$library]-} ]] || settings+=("LD_LIBRARY_PATH=${prefixes[$library]}/lib")
	[[ $name != */yield ]] || settings+=(TRAFFIC_YIELD=1)
	case $library in
	tagwire) program=("$build/bin/traffic-tagwire") ;;
	ucx-*)
		program=("$build/bin/traffic-ucx")
		ucx_settings "$name"
		;;
	libfabric-*)
		program=("$build/bin/traffic-fabric")
		settings+=("TRAFFIC_PROVIDER=${variant/+/;}" FI_UNIVERSE_SIZE=8)
		[[ $name != */no-cma ]] || settings+=(FI_SHM_DISABLE_CMA=1)
		;;
	openmpi-*)
		program=(mpirun -np "$2" --oversubscribe --bind-to none --mca pml ob1 --mca btl 'self,vader')
		[[ $name != */no-cma ]] || program+=(--mca btl_vader_single_copy_mechanism none)
		program+=("$build/bin/traffic-mpi")
		;;
	esac
}

# hear NAME LAST-WORD: fills "answer" from the job's lines up to that one.
hear()
{
	local what value

	answer=()
	while read -r -t "$PATIENCE" -u "${job_out[$1]}" what value; do
		[[ $what != "$2" ]] || return 0
		[[ ! $what ]] || answer[$what]=$value
	done
	say "$1 failed or hung; going on without it"
	kill "${job_pid[$1]}" 2>/dev/null || true
	end_job "$1"
	return 1
}

# start_job NAME RANKS LONGEST: all ranks here, or with $other one on each host.
start_job()
{
	local settings program arguments in out

	job_command "$1" "$2"
	port=$((port + 8))
	arguments=("$address" "$port" "$3" "$2")
	mkfifo "$tmp/in$port" "$tmp/out$port"
	if [[ $other ]]; then
		env "${settings[@]}" "TRAFFIC_NODE=$address" "${program[@]}" "${arguments[@]}" 0 1 \
			<"$tmp/in$port" >"$tmp/out$port" &
	else
		env "${settings[@]}" "${program[@]}" "${arguments[@]}" 0 "$2" \
			<"$tmp/in$port" >"$tmp/out$port" &
	fi
	exec {in}>"$tmp/in$port" {out}<"$tmp/out$port"
	job_pid[$1]=$! job_in[$1]=$in job_out[$1]=$out
	hear "$1" listening || return 0
	[[ ! $other ]] || on_other env "${settings[@]}" "TRAFFIC_NODE=$other_address" \
		"${program[@]}" "${arguments[@]}" 1 1 >&2 &
	hear "$1" ready || true
}

# tell NAME LINE. A job that has died must not take this shell with it.
tell()
{
	trap '' PIPE
	echo "$2" 2>/dev/null 1>&"${job_in[$1]}" || true
	trap - PIPE
}

end_job()
{
	local in=${job_in[$1]-} out=${job_out[$1]-} status=0

	[[ $in ]] || return 0
	tell "$1" 'end of orders now'
	until ((status)); do
		read -r -t "$PATIENCE" -u "$out" _ || status=$?
	done
	((status < 128)) || kill -KILL "${job_pid[$1]}" 2>/dev/null || true
	exec {in}>&- {out}<&-
	unset "job_in[$1]"
}

# order NAME ORDER [WHAT=MEASURE...]: prints those of the answers as samples.
order()
{
	local wanted

	[[ ${job_in[$1]-} ]] || return 0
	tell "$1" "$2"
	hear "$1" ready || return 0
	for wanted in "${@:3}"; do
		[[ ! ${answer[${wanted%=*}]-} ]] || echo "${wanted#*=} $1 ${answer[${wanted%=*}]}"
	done
}
