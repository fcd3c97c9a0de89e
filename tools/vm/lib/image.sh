# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Build what is stale and pack the initramfs. The variables are those of run.

rig_make()
{
	make -s -C "$top" -j"$(nproc)" O="$build" "$@" >&2 || die "the build failed"
}

# The tests need the kernel's source, so only a command that names one gets them.
build_project()
{
	local targets=(rig) packages

	if ((!bare)); then
		read -ra packages < <(make -s -C "$top" print-RIG_PACKAGES)
		need_packages "${packages[@]}"
		targets+=(user)
		[[ ! ${command[*]} =~ _test|selftests ]] || targets+=(selftests)
	fi
	rig_make "${targets[@]}"
	((bare)) || "$top/tools/vm/module" "$kernel" >&2 || die "the build failed"
}

# depmod takes seconds over a stock kernel, and its output depends on tagwire.ko
# only through these few fields.
index_modules()
{
	local index=$1 tree=$tmp/depmod/lib/modules/$release

	[[ ! -d $index ]] || return 0
	mkdir -p "$tree/extra" "${index%/*}"
	ln -s "$modules"/{kernel,modules.order,modules.builtin,modules.builtin.modinfo} "$tree"
	cp "$2" "$tree/extra"
	depmod -b "$tmp/depmod" "$release"
	rm -rf "$tree/extra" "$index.tmp"
	mv "$tree" "$index.tmp"
	mv "$index.tmp" "$index"
}

# Lay out /lib/modules as "make install" leaves it.
stage_modules()
{
	local tree=$1/usr/lib/modules/$release index=$modules ko key

	mkdir -p "$tree/extra"
	if ((!bare)); then
		ko=$tree/extra/tagwire.ko
		strip --strip-debug -o "$ko" "$build/module/$kernel/tagwire.ko"
		strip --strip-debug -o "${ko%/*}/tagwire_exporter.ko" \
			"$build/module/$kernel/kernel/tagwire_exporter.ko"
		key=$(modinfo "$ko" | grep -E '^(depends|softdep|alias):' | cksum)
		index=$kernel_dir/lib/index/${key// /-}
		locked "$kernel-index" index_modules "$index" "$ko"
	fi
	ln -s "$modules/kernel" "$index"/modules.* "$tree"
}

# Debian's libfabric gets the provider. hwloc loses its plug-ins, which find
# nothing in a guest and take a quarter of the time of an mpirun.
stage_plugins()
{
	mkdir -p "$1"
	ln -s "$build/lib/libfabric" "$1"
	ln -s /var/empty "$1/hwloc"
}

# What a stock kernel needs to reach the host's files, numbered in load order.
stage_boot_modules()
{
	local n=10 path

	while read -r path; do
		xz -dcf "$path" >"$1/$n.ko"
		n=$((n + 1))
	done < <(modprobe -C /dev/null -d "$kernel_dir" -S "$release" -aD \
			virtio_pci virtio_console virtio_net 9pnet_virtio 9p overlay |
		 sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++')
}

# Unpacked, because installing it would replace the host's own busybox.
get_busybox()
{
	[[ ! -d $cache/busybox ]] || return 0
	locked apt apt_update
	unpack "$cache/busybox.tmp" busybox-static
	mv "$cache/busybox.tmp" "$cache/busybox"
}

# /files becomes the overlay's upper layer.
pack_initramfs()
(
	root=$tmp/initramfs
	files=$root/files
	release=$(<"$kernel_dir/release")
	modules=$kernel_dir/lib/modules/$release

	umask 022
	mkdir -p "$root"/{bin,modules} "$files"/{etc/modprobe.d,usr/local/{bin,sbin}}
	locked busybox get_busybox
	cp "$cache/busybox/bin/busybox" "$root/bin"
	cp "$top/tools/vm/guest/init" "$root"
	cp "$top/tools/vm/guest/hosts" "$files/etc"
	cp "$build/vm/bin/on" "$top"/tools/vm/guest/{host2-power,reset-host,ssh} "$files/usr/local/bin"
	cp "$build/vm/bin/on-agent" "$files/usr/local/sbin"
	# Loading tagwire runs the suites that are linked into it, unless told not to.
	echo "options kunit enable=$kunit" >"$files/etc/modprobe.d/kunit.conf"
	[[ -z $out ]] || echo "$out" >"$root/out"
	stage_boot_modules "$root/modules"
	stage_modules "$files"
	((bare)) || stage_plugins "$files/usr/lib/x86_64-linux-gnu"
	cd "$root" || exit
	find . | cpio --quiet -o -H newc -R 0:0 >"$tmp/initramfs.cpio"
)
