# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for tagwire. Commands and options come from its --help.

_tagwire_interfaces()
{
	local path

	for path in /sys/class/net/*; do
		echo "${path##*/}"
	done
}

# _tagwire_listed WORD...: the first column of that table.
_tagwire_listed()
{
	"$@" 2>/dev/null | awk 'NR > 1 && $1 != "-" { print $1 }'
}

# Prints the candidates for an operand. $words has the command line so far.
_tagwire_operands()
{
	case "${words[*]:1}" in
	rail) printf '%s\n' add del list ;;
	config) printf '%s\n' check apply watch ;;
	'rail add'*) _tagwire_interfaces ;;
	'rail del') _tagwire_listed "$1" rail list ;;
	ping*) _tagwire_listed "$1" links; compgen -A hostname ;;
	perf*) printf '%s\n' pingpong stream {put,get,fetch-add,active}{,-stream} match ;;
	'run --') compgen -c -- "$2" ;;
	*' --from'* | *' -f'* | run* | config*) return 1 ;;
	ps* | queues* | why* | dump* | stats* | top*) _tagwire_listed "$1" ps ;;
	esac
}

# The same for any word. Fails where it is a file's name.
_tagwire_candidates()
{
	local help

	if ((${#words[@]} == 1)); then
		"$1" --help | awk '/^  [a-z]/ { print $1 } END { print "--help\n--version" }'
		return
	fi
	help=$("$1" "${words[1]}" --help 2>/dev/null)
	case $3 in
	--tags) printf '%s\n' openmpi mpich raw ;;
	--transport) printf '%s\n' rc ud tcp ;;
	--rail) _tagwire_listed "$1" rail list ;;
	--pid) _tagwire_listed "$1" ps ;;
	--cgroup) "$1" ps --json 2>/dev/null | sed -n 's/^ *"cgroup": "\(.*\)",$/\1/p' ;;
	*)
		# An option that takes a value is followed by a word in capitals.
		if [[ $3 = --?* && $3 != --from && $help = *"$3 "[A-Z]* ]]; then
			[[ $help != *"$3 FILE"* ]]
		elif [[ $2 = -* ]]; then
			grep -oE -- '--[a-z][a-z-]*' <<<"$help --help"
		else
			_tagwire_operands "$@"
		fi
		;;
	esac
}

_tagwire()
{
	local words=("${COMP_WORDS[@]:0:COMP_CWORD}") candidates word

	COMPREPLY=()
	if ! candidates=$(_tagwire_candidates "$@"); then
		compopt -o default 2>/dev/null
		return 0
	fi
	# Not compgen -W, which would expand what others put in a cgroup's name.
	while IFS= read -r word; do
		[[ -z $word || $word != "$2"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done < <(sort -u <<<"$candidates")
}

complete -F _tagwire tagwire
