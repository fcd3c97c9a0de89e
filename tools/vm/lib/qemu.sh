# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Start guests and read their consoles. The variables are those of run.

# With ERMS, emulated "rep movsb" makes large copies several times slower.
accel=(-accel tcg -cpu 'max,-erms,-fsrm')
# On the default machine a KASAN kernel spends half a minute in ACPI.
qemu=(qemu-system-x86_64 -machine q35 -nodefaults -no-user-config -no-reboot
      -display none)
cmdline='console=ttyS0 loglevel=5 printk.time=1 oops=panic panic=-1'
cmdline+=' sysrq_always_enabled tsc=reliable no_timer_check'
# QEMU 7.2 can go on running a breakpoint that another CPU has patched out, and a
# booting kernel patches its busiest code. So init starts the other CPUs, too late for
# workqueues to see that they share a cache.
cmdline+=' maxcpus=1 workqueue.default_affinity_scope=system'
# Its cmpxchg16b can leave garbage in the flags, which ends in a double fault.
cmdline+=' clearcpuid=cx16'
qemu_pids=()

# A guest that is preempted while it calibrates can be wrong several times over.
set_clock_rate()
{
	if ((icount)); then
		accel+=(-icount shift=0)
		cmdline+=' tsc_early_khz=1000000'
		return
	fi
	cmdline+=" tsc_early_khz=$("$build/vm/bin/tsc-khz")"
}

# Under nested virtualization /dev/kvm can exist and still hang every guest.
# The trial has no root file system, so getting as far as a panic is success.
choose_accel()
{
	local kvm=(-accel kvm -cpu host) trial

	[[ $icount = 0 && ${TAGWIRE_VM_ACCEL-} != tcg && -w /dev/kvm ]] || return 0
	grep -qwE 'vmx|svm' /proc/cpuinfo || return 0
	trial=$(timeout -s KILL 10 "${qemu[@]}" "${kvm[@]}" -m 1G -serial stdio \
		-kernel "$kernel_dir/vmlinuz" -append "$cmdline" \
		</dev/null 2>&1) || true
	[[ $trial != *'Unable to mount root'* ]] || accel=("${kvm[@]}")
}

# start_guest N
start_guest()
{
	local n=$1 nr=0 port net server=off args
	local share=security_model=none,multidevs=remap

	args=(-name "host$n" -smp "$cpus" -m "$memory"
	      -kernel "$kernel_dir/vmlinuz" -initrd "$tmp/initramfs.cpio"
	      -append "$cmdline guest=host$n"
	      -chardev 'stdio,id=console,mux=on,signal=off' -serial chardev:console
	      -virtfs "local,path=/,mount_tag=root,readonly=on,$share"
	      -device 'virtio-serial-pci,max_ports=5')
	[[ -z $out ]] || args+=(-virtfs "local,path=${out//,/,,},mount_tag=out,$share")
	for port in setup command finish; do
		args+=(-chardev "socket,id=$port,path=$tmp/$port$n,server=on,wait=off"
		       -device "virtserialport,chardev=$port,nr=$((++nr))")
	done
	((n > 1 || hosts == 1)) || args+=(-chardev "pipe,id=power,path=$tmp/power"
					  -device 'virtserialport,chardev=power,nr=4')

	# eth0 carries "on" and eth1 the rail.
	((n > 1)) || server=on
	for ((net = 0; hosts > 1 && net < 2; net++)); do
		args+=(-netdev "stream,id=net$net,server=$server,addr.type=unix,addr.path=$tmp/net$net"
		       -device "virtio-net-pci,netdev=net$net,romfile=,speed=10000,duplex=full,mac=52:54:00:77:0$net:0$n")
	done

	# The parent-death signal covers a rig that is itself killed outright.
	mkfifo "$tmp/console$n"
	setpriv --pdeathsig KILL "${qemu[@]}" "${accel[@]}" "${args[@]}" \
		<>"$tmp/console$n" >>"$logs/host$n.log" 2>&1 &
	qemu_pids[n]=$!

	until [[ -S $tmp/finish$n ]] &&
	      [[ $hosts = 1 || -S $tmp/net0 && -S $tmp/net1 ]]; do
		guest_alive "$n" || die "QEMU did not start: $(<"$logs/host$n.log")"
		sleep 0.02
	done
}

# kill_guest N: as a power cut would. It can be started again.
kill_guest()
{
	{ kill -KILL "${qemu_pids[$1]}" && wait "${qemu_pids[$1]}"; } 2>/dev/null || true
	rm "$tmp"/{console,setup,command,finish}"$1"
}

guest_alive()
{
	kill -0 "${qemu_pids[$1]}" 2>/dev/null
}

console()
{
	tr -d '\r' <"$logs/host$1.log"
}

# sysrq N KEY: Ctrl-A b makes QEMU send a break, which arms SysRq.
sysrq()
{
	local size=

	printf '\001b%s' "$2" 1<>"$tmp/console$1"
	for _ in {1..20}; do
		sleep 0.5
		[[ $size != "$(wc -c <"$logs/host$1.log")" ]] || break
		size=$(wc -c <"$logs/host$1.log")
	done
}

show_stuck()
{
	local n=$1 lines

	say "host$n: the console's last lines, blocked tasks and busy CPUs:"
	lines=$(console "$n" | wc -l)
	sysrq "$n" w
	sysrq "$n" l
	console "$n" | tail -n +$((lines > 20 ? lines - 20 : 1)) |
		grep -v '^\[[ 0-9.]*\]  ? ' >&2 || true
	sysrq "$n" t
	say "host$n: every task's stack is in $logs/host$n.log"
}

# Succeeds, after showing it, if guest N's kernel reported a problem.
show_complaint()
{
	local pattern excerpt

	pattern=$(grep -v '^#' "$top/tools/vm/complaints" | paste -sd'|')
	excerpt=$(console "$1" | grep -aE -m1 -B5 -A100 "\[[ 0-9.]+\] ($pattern)") ||
		[[ -n $excerpt ]] || return 1
	printf '%s\n' "$excerpt" >&2
	say "host$1: the kernel reported a problem; see $logs/host$1.log"
}
