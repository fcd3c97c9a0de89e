#!/bin/bash
# SPDX-License-Identifier: MIT
# The commands and configuration files in the README and the manual, as they are
# printed. Those that name a host or a rail need two guests, and the others one.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

examples=(python3 -B tools/docs/examples.py)
between_hosts='host[12]|eth1|rail|links|ping '

# What the reader is taken to have: a program, a way to be root, and a launcher.
make_fixtures()
{
	mkdir "$dir/bin"
	ln -s "$(command -v mpi-heat)" "$dir/app"
	printf '#!/bin/sh\nexec "$@"\n' >"$dir/bin/sudo"
	cat >"$dir/bin/srun" <<-'END'
		#!/bin/sh
		while [ "$1" != tagwire ]; do
			[ "$1" != --output ] || exec >"$2"
			shift
		done
		SLURM_JOB_ID=1 SLURM_STEP_ID=0 exec "$@"
	END
	chmod +x "$dir"/bin/*
	cp tools/packaging/tagwire.conf /etc
	PATH=$dir/bin:$PATH
	((TAGWIRE_VM_HOSTS == 1)) || on host2 sh -c "mkdir $dir; ln -s $(command -v mpi-heat) $dir/app"
}

# Two processes in a job's cgroup, one of which waits for the wrong tag.
start_hung_job()
{
	[[ -z ${hung-} ]] || return 0
	mkdir /sys/fs/cgroup/job_1234
	(cd "$dir" && exec actor sender send receiver 8) &
	hung=($!)
	(cd "$dir" && exec actor receiver recv sender 7) &
	hung+=($!)
	disown "${hung[@]}"
	printf '%s\n' "${hung[@]}" | xargs -I{} sh -c 'echo {} >/sys/fs/cgroup/job_1234/cgroup.procs'
	timeout 120 sh -c "until [ -e $dir/sender.done ]; do sleep 1; done"
}

# inspect COMMAND: any pid stands for the receiver's. 3 means that it found trouble.
inspect()
{
	start_hung_job || return
	run_here "$(sed -E "s/(ps|queues|why) ([0-9]+|PID)/\1 ${hung[1]}/" <<<"$1")" || (($? == 3))
}

run_here()
{
	(cd "$dir" && timeout 600 bash -eo pipefail -c "$1")
}

# try HOST COMMAND
try()
{
	case $2 in
	*'rail add'*) tagwire rail del eth1 ;;
	*'rdma link add'*) rdma link delete rxe0 ;;
	esac
	if [[ $2 =~ tagwire\ (ps|queues|why|dump|doctor) ]]; then
		inspect "$2"
	elif [[ $1 = host1 ]]; then
		run_here "$2"
	else
		# A server, for the next line to talk to.
		on "$1" sh -c "$2" &
	fi
}

# Puts back what the command changed, and waits for the server that it used.
tidy_up()
{
	[[ $1 != host1 ]] || wait
	[[ $2 != *' add '* ]] || reset-host
}

make_fixtures
"${examples[@]}" extract "$dir"
mapfile -t lines < <(
	"${examples[@]}" commands guest |
		awk -v hosts="$TAGWIRE_VM_HOSTS" -v pattern="$between_hosts" \
			'($1 != "host1" || substr($0, 7) ~ pattern) == (hosts > 1)'
	cd "$dir" && printf 'host1 tagwire config check %s\n' *.conf
)

echo "1..${#lines[@]}"
n=0 status=0
for line in "${lines[@]}"; do
	read -r host command <<<"$line"
	if { try "$host" "$command" && tidy_up "$host" "$command"; } </dev/null >"$dir/log" 2>&1; then
		echo "ok $((++n)) $command"
	else
		sed 's/^/# /' "$dir/log"
		echo "not ok $((++n)) $command"
		status=1
	fi
done
[[ -z ${hung-} ]] || kill "${hung[@]}"
exit $status
