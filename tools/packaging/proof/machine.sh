# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# A Debian machine in a guest: the minimal root under an overlay, with systemd as
# its first process. It shares the guest's kernel and network, and no other files.

machine=/run/machine
upper=/run/machine-changes/upper
machine_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# make_machine ROOT
make_machine()
{
	local unit

	mkdir -p $machine $upper ${upper%/*}/work
	mkfifo /run/machine.silent
	mount -t overlay -o "lowerdir=$1,upperdir=$upper,workdir=${upper%/*}/work" machine $machine
	mount --rbind /dev $machine/dev
	printf '#!/bin/sh\nexec "$@"\n' >$machine/usr/local/bin/sudo
	chmod +x $machine/usr/local/bin/sudo
	# apt's own PATH for maintainer scripts would keep DKMS from ccache.
	cat >$machine/etc/apt/apt.conf.d/unattended <<-END
		APT::Get::Assume-Yes "true"; quiet "1"; DPkg::Use-Pty "0";
		DPkg::Path "$machine_path";
	END
	# The user's files in /tmp have to outlast a boot.
	ln -s /dev/null $machine/etc/tmpfiles.d/tmp.conf
	# These only take time.
	for unit in systemd-udev-trigger.service getty.target timers.target \
		systemd-{journal-flush,logind,update-utmp,update-utmp-runlevel}.service \
		e2scrub_reap.service; do
		ln -s /dev/null "$machine/etc/systemd/system/$unit"
	done
}

# inside CMD...
inside()
{
	nsenter -t "$(</run/machine.pid)" -m -p -C -r -w env -i DEBIAN_FRONTEND=noninteractive \
		PATH=$machine_path "$@"
}

# as_admin SCRIPT: as root, in the clone.
as_admin()
{
	inside env -C /srv sh -ec "$1"
}

# as_user SCRIPT: in that user's directory.
as_user()
{
	inside setpriv --reuid 1000 --regid 1000 --clear-groups \
		env -C /tmp HOME=/tmp CCACHE_DISABLE=1 sh -ec "$1"
}

# eventually CMD...
eventually()
{
	local deadline=$((SECONDS + 300))

	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*"
		# Starting a process to sleep would slow down what is awaited.
		read -rt 2 <>/run/machine.silent || true
	done
}

find_init()
{
	local pid

	read -r pid <"/proc/$1/task/$1/children"
	[[ $pid && -S /proc/$pid/root/run/systemd/private ]] && echo "$pid" >/run/machine.pid
}

boot()
{
	local cgroup

	cgroup=$(mktemp -d /sys/fs/cgroup/machine.XXXXXX)
	(
		echo $BASHPID >"$cgroup/cgroup.procs"
		cd $machine || exit
		exec unshare --mount --pid --cgroup --fork sh -ec \
			'pivot_root . mnt; mount -t proc proc /proc; umount -l /mnt; exec env -i /lib/systemd/systemd'
	) </dev/null >/dev/null 2>&1 &
	eventually find_init $!
	# Whether other units have failed is no concern here.
	inside systemctl is-system-running --wait || true
}

# Power goes off, as far as the machine and the module can tell.
halt()
{
	local pid

	pid=$(</run/machine.pid)
	kill -KILL "$pid"
	eventually test ! -e "/proc/$pid/root/"
	[[ ! -d /sys/module/tagwire ]] || rmmod tagwire
}

# The files that the machine has, and ROOT did not, other than logs and caches.
# new_files ROOT
new_files()
{
	local file

	find $upper ! -type d ! -type c -printf '%P\n' |
		grep -Ev '^(tmp|root|var/(log|cache|tmp)|var/lib/(systemd/[rt]|dkms/mok))' |
		while read -r file; do
			[[ -e $1/$file || -L $1/$file ]] || echo "$file"
		done | sort
}
