# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the scripts that build, boot and test: paths, messages, packages.

top=$(realpath "${BASH_SOURCE[0]%/*}/../../..")
build=$(realpath -m "${TAGWIRE_BUILD:-$top/build}")
cache=$(realpath -m "${TAGWIRE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tagwire}")
export TAGWIRE_BUILD=$build TAGWIRE_CACHE=$cache

# Debian leaves depmod and modprobe off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

# A calling make's variables and job server must not reach Kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES O

say()
{
	printf '%s: %s\n' "${0#"$top"/}" "$*" >&2
}

# 125 sets the rig's own failures apart from those of the command it runs.
die()
{
	say "$@"
	exit 125
}

# locked NAME CMD...: run CMD in a subshell, alone among the cache's users.
locked()
(
	mkdir -p "$cache/locks"
	exec 9>"$cache/locks/$1"
	if ! flock -w 5 9; then
		say "waiting for another run that holds $cache/locks/$1"
		flock 9
	fi
	"${@:2}"
)

as_root()
{
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "sudo is missing; run this as root and try again: $*"
	fi
}

apt_update()
{
	say "updating the package lists"
	as_root apt-get -qq update >&2
}

apt_install()
{
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq \
		-o DPkg::Lock::Timeout=600 install --no-install-recommends "$@" \
		</dev/null >/dev/null
}

install_packages()
{
	say "installing Debian packages: $*"
	apt_update
	apt_install "$@" || die "cannot install $*"
}

# need_packages PACKAGE...: install those that are missing.
need_packages()
{
	local installed package missing=()

	command -v dpkg-query >/dev/null || die "this needs Debian 12"
	installed=$(dpkg-query -Wf '${Package} ${db:Status-Status}\n' "$@" \
		2>/dev/null) || true
	for package; do
		[[ $'\n'$installed == *$'\n'"$package installed"* ]] ||
			missing+=("$package")
	done
	((${#missing[@]} == 0)) || locked apt install_packages "${missing[@]}"
}

# unpack DIR PACKAGE...: download and extract, without installing.
unpack()
{
	local dir=$1 deb

	shift
	say "downloading into $cache: $*"
	mkdir -p "$dir"
	(cd "$dir" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@") >&2 ||
		die "cannot download $*"
	for deb in "$dir"/*.deb; do
		dpkg -x "$deb" "$dir"
		rm "$deb"
	done
}
