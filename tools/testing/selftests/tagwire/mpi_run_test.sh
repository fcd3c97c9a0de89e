#!/bin/bash
# SPDX-License-Identifier: MIT
# tagwire run, as far as it can be seen without starting an MPI job.
set -u
# shellcheck source=tools/testing/selftests/tagwire/support/tools.sh
. "${0%/*}/support/tools.sh"

# gets NAME [VARIABLE=VALUE...]: the value of NAME that a command is given.
gets()
{
	env "${@:2}" tagwire run -- printenv "$1"
}

# expect_other_key KEY [VARIABLE=VALUE...]
expect_other_key()
{
	local key

	key=$(gets TAGWIRE_JOB_KEY "${@:2}")
	[[ $key != "$1" ]] || fail "two jobs have the key '$1'"
}

# without_mounts SHELL-COMMAND TEXT: once that has hidden something, run fails.
without_mounts()
{
	expect_failure 1 "$2" unshare -m sh -c "$1 && exec tagwire run -- true"
}

test_runs_the_command()
{
	expect_equal "$(tagwire run -- printf '<%s>' 'a b' '' --help)" '<a b><><--help>'
	expect_failure 7 '' tagwire run sh -c 'exit 7'
	expect_failure 127 'no-such-program: No such file' tagwire run -- no-such-program
	expect_failure 126 'Permission denied' tagwire run -- /etc/passwd
	expect_failure 2 --help tagwire run --
	expect_failure 2 --help tagwire run -np 2 true
}

test_draws_a_key_for_each_job()
{
	local key

	key=$(gets TAGWIRE_JOB_KEY TAGWIRE_JOB_KEY= SLURM_JOB_ID=5)
	[[ $key =~ ^[0-9a-f]{32}$ ]] || fail "the key is '$key'"
	expect_other_key "$key" SLURM_JOB_ID=5
	expect_equal "$(gets TAGWIRE_JOB_KEY 'TAGWIRE_JOB_KEY=a %s' PMIX_NAMESPACE=1)" 'a %s'
}

test_ranks_derive_one_key()
{
	local key step=(SLURM_JOB_ID=5 SLURM_STEP_ID=0)

	key=$(gets TAGWIRE_JOB_KEY "${step[@]}" SLURM_PROCID=0)
	expect_equal "$(gets TAGWIRE_JOB_KEY "${step[@]}" SLURM_PROCID=1)" "$key"
	expect_other_key "$key" SLURM_JOB_ID=5 SLURM_STEP_ID=1

	key=$(gets TAGWIRE_JOB_KEY PMIX_NAMESPACE=a@1)
	expect_equal "$(gets TAGWIRE_JOB_KEY PMIX_NAMESPACE=a@2 "${step[@]}")" "$key"
	expect_other_key "$key" PMIX_NAMESPACE=b@1
	expect_failure 1 'no job id' env PMI_RANK=0 PMI_FD=99 tagwire run -- true
}

# Perl stands in for MPICH's mpiexec, at the other end of a socket.
test_asks_mpich_for_the_job()
{
	expect_equal "$(perl -MSocket -e '
		$^F = 99;
		socketpair(OURS, RANKS, AF_UNIX, SOCK_STREAM, 0);
		$ENV{PMI_FD} = fileno RANKS;
		exec @ARGV unless fork;
		close RANKS;
		syswrite OURS, "cmd=my_kvsname kvsname=kvs_7 rc=0\n"
			if <OURS> eq "cmd=get_my_kvsname\n";
		wait' tagwire run -- printenv TAGWIRE_JOB_KEY)" pmi-kvs_7
}

test_narrows_settings_that_allow_tagwire()
{
	expect_equal "$(gets MPIR_CVAR_CH4_NETMOD)/$(gets MPIR_CVAR_NOLOCAL)" ofi/1
	expect_equal "$(gets UCX_TLS UCX_TLS=all)" tagwire-run-needs-an-MPI-built-with-libfabric
	expect_equal "$(gets FI_PROVIDER FI_PROVIDER=tcp,tagwire)" tagwire
	expect_equal "$(gets OMPI_MCA_pml OMPI_MCA_pml=^ucx)" cm,cm
	expect_equal "$(gets OMPI_MCA_osc OMPI_MCA_osc=pt2pt)" pt2pt
	expect_equal "$(gets OMPI_MCA_osc OMPI_MCA_osc=^sm)" ^ucx,sm
	tagwire run -- true --mca pml cm -x FI_PROVIDER=tagwire --mca btl self,tcp --mca pml
}

# This shell is no mpirun, so its ranks get the component only on request.
test_chooses_a_pml()
{
	local path=OMPI_MCA_mca_base_component_path ours=$TAGWIRE_BUILD/bin/../lib/tagwire

	expect_equal "$(gets OMPI_MCA_pml OMPI_COMM_WORLD_RANK=0)" cm
	expect_equal "$(gets OMPI_MCA_pml OMPI_MCA_pml=ob1,cm)" cm
	expect_equal "$(gets OMPI_MCA_pml OMPI_MCA_pml=^cm)" tagwire
	expect_equal "$(gets $path OMPI_MCA_pml=tagwire)" "$ours:SYSTEM_DEFAULT:USER_DEFAULT"
	expect_equal "$(gets $path OMPI_MCA_pml=tagwire $path=/etc tagwire run)" "$ours:/etc"
}

# osc/rdma would take whichever btl it is left.
test_allows_rdma_windows_only_over_libfabric()
{
	local btl amo=OMPI_MCA_osc_rdma_network_max_amo

	for btl in '' ^openib tcp,ofi; do
		expect_equal "$(gets OMPI_MCA_btl OMPI_MCA_btl=$btl)" self,ofi
		expect_equal "$(gets OMPI_MCA_osc OMPI_MCA_btl=$btl)" ^ucx
	done
	for btl in self self,tcp ^ofi; do
		expect_equal "$(gets OMPI_MCA_btl OMPI_MCA_btl=$btl)" $btl
		expect_equal "$(gets OMPI_MCA_osc OMPI_MCA_btl=$btl)" ^rdma,ucx
	done
	expect_equal "$(gets $amo)/$(gets $amo $amo=4)" 0/4
	expect_failure 1 'OMPI_MCA_osc=rdma would keep the job off tagwire' \
		env OMPI_MCA_osc=rdma OMPI_MCA_btl=self,tcp tagwire run -- true
}

test_keeps_open_mpi_4_from_rdma_windows_on_one_host()
{
	local rank=(OMPI_MCA_orte_launch=1 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=4)

	expect_equal "$(gets OMPI_MCA_btl "${rank[@]}")/$(gets OMPI_MCA_osc "${rank[@]}")" \
		self/^rdma,ucx
	expect_equal "$(gets OMPI_MCA_btl "${rank[@]}" OMPI_MCA_osc=rdma,sm)" self,ofi
	expect_equal "$(gets OMPI_MCA_btl "${rank[@]}" OMPI_COMM_WORLD_LOCAL_SIZE=2)" self,ofi
	expect_equal "$(gets OMPI_MCA_btl "${rank[@]:1}")" self,ofi
}

test_refuses_settings_that_defeat_it()
{
	local setting options

	for setting in FI_PROVIDER={tcp,^tagwire,tagwire2} OMPI_MCA_{pml=ob1,mtl=^ofi,osc=ucx} \
		MPIR_CVAR_{CH4_NETMOD=ucx,NOLOCAL=0}; do
		expect_failure 1 "$setting would keep the job off tagwire: unset it" \
			env "$setting" tagwire run -- true
	done
	for setting in '--mca pml ob1' '-gmca pml ^ucx' '-x FI_PROVIDER=tcp' \
		'-genv FI_PROVIDER tagwire,tcp' -genvnone '-genvlist PATH' \
		'-genv UCX_TLS all' 'srun --export=NONE' 'srun --export PATH,HOME' \
		'srun --export=ALL,OMPI_MCA_pml=ob1'; do
		read -ra options <<<"$setting"
		expect_failure 1 'off tagwire: drop' tagwire run -- true -n 2 "${options[@]}" app
	done
}

test_keeps_the_users_provider_and_agent()
{
	cp "$TAGWIRE_BUILD/lib/libfabric/libtagwire-fi.so" "$dir"
	expect_equal "$(gets FI_PROVIDER_PATH "FI_PROVIDER_PATH=/etc:$dir")" "/etc:$dir"
	expect_equal "$(gets FI_PROVIDER_PATH FI_PROVIDER_PATH=/etc)" \
		"$TAGWIRE_BUILD/bin/../lib/libfabric:/etc"
	expect_equal "$(gets OMPI_MCA_orte_fork_agent OMPI_MCA_orte_fork_agent=nice tagwire run)" \
		"$TAGWIRE_BUILD/bin/tagwire run -- nice"
}

test_names_what_is_missing()
{
	without_mounts 'mount -t tmpfs none /dev' 'modprobe tagwire'
	without_mounts "mount -t tmpfs none '$TAGWIRE_BUILD/lib/libfabric'" \
		'libtagwire-fi.so is not in'
	OMPI_MCA_pml=tagwire without_mounts "mount -t tmpfs none '$TAGWIRE_BUILD/lib/tagwire'" \
		'mca_pml_tagwire.so is not in'
}

run_tests "$@"
