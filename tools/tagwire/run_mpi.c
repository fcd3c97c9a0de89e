// SPDX-License-Identifier: MIT
/* The settings that choose an MPI library's transport. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "run_env.h"

#define MCA_PREFIX "OMPI_MCA_"
#define DEFEATS "would keep the job off tagwire"

/* A value lists the choices, with commas; after a ^ it lists those left out. */
static const struct setting {
	const char *name;
	const char *value;
} settings[] = {
	{ "FI_PROVIDER", "tagwire" },
	{ MCA_PREFIX "mtl", "ofi" },
	{ MCA_PREFIX "mtl_ofi_provider_include", "tagwire" },
	/* These would carry windows and collectives past the provider. */
	{ MCA_PREFIX "osc", "^ucx" },
	{ MCA_PREFIX "coll_hcoll_enable", "0" },
	{ MCA_PREFIX "coll_ucc_enable", "0" },
	{ "MPIR_CVAR_CH4_NETMOD", "ofi" },
	{ "MPIR_CVAR_NOLOCAL", "1" },
	{}
};

/* The provider, or our component. choose_pml() leaves one of them. */
static const struct setting pmls = { MCA_PREFIX "pml", "cm,tagwire" };
/* To Open MPI this is "cm". To a later "tagwire run" it is not the user's choice. */
#define UNDECIDED_PML "cm,cm"

/* Options with which a launcher keeps the environment from its ranks. */
static const char *const isolating[] = {
	"-genvnone", "-envnone", "-genvlist", "-envlist", NULL,
};

static bool excludes(const char *value)
{
	return value[0] == '^';
}

static const char *next_item(const char *item)
{
	item = strchr(item, ',');
	return item ? item + 1 : NULL;
}

static bool lists(const char *value, const char *wanted)
{
	size_t length = strcspn(wanted, ",");

	for (const char *item = value + excludes(value); item;
	     item = next_item(item))
		if (strcspn(item, ",") == length &&
		    !strncmp(item, wanted, length))
			return true;
	return false;
}

static bool permits(const char *value, const char *item)
{
	return lists(value, item) != excludes(value);
}

/* Whether @theirs permits nothing that @ours does not. */
static bool within(const char *theirs, const char *ours)
{
	const char *item;

	if (!excludes(theirs)) {
		for (item = theirs; item; item = next_item(item))
			if (!permits(ours, item))
				return false;
		return true;
	}
	if (!excludes(ours))
		return false;
	for (item = ours + 1; item; item = next_item(item))
		if (permits(theirs, item))
			return false;
	return true;
}

static _Noreturn void refuse(const struct setting *ours, const char *theirs)
{
	run_fail("%s=%s " DEFEATS ": unset it, or make it %s", ours->name,
		 theirs, ours->value);
}

/* A user's value may be narrowed, but is never contradicted. */
static void apply(const struct setting *ours)
{
	const char *theirs = env_get(ours->name);

	if (theirs && within(theirs, ours->value))
		return;
	if (!theirs || within(ours->value, theirs))
		env_set(ours->name, "%s", ours->value);
	else if (excludes(theirs) && excludes(ours->value))
		env_set(ours->name, "%s,%s", ours->value, theirs + 1);
	else
		refuse(ours, theirs);
}

/* Only a rank can tell which Open MPI has started it. */
static void choose_pml(const char *self)
{
	const char *theirs = env_get(pmls.name) ?: UNDECIDED_PML;
	bool provider = permits(theirs, "cm");
	bool component = permits(theirs, "tagwire") ||
			 !strcmp(theirs, UNDECIDED_PML);

	if (!provider && !component)
		refuse(&pmls, theirs);
	if (component && (!provider || component_suits_launcher(self))) {
		offer_component(self);
		env_set(pmls.name, "tagwire");
	} else {
		env_set(pmls.name, "%s",
			component && !is_open_mpi_rank() ? UNDECIDED_PML :
							   "cm");
	}
}

static void set_default(const char *name, const char *value)
{
	if (!env_get(name))
		env_set(name, "%s", value);
}

/*
 * In a window that is all on one host, osc/rdma of Open MPI 4.1.4 crashes in
 * MPI_Compare_and_swap(). So such a job gets it only if it leaves no other way.
 */
static bool avoids_rdma(void)
{
	const char *local = env_get("OMPI_COMM_WORLD_LOCAL_SIZE");
	const char *all = env_get("OMPI_COMM_WORLD_SIZE");

	return env_get(MCA_PREFIX "orte_launch") && local && all &&
	       !strcmp(local, all) &&
	       permits(env_get(MCA_PREFIX "osc") ?: "", "pt2pt");
}

/*
 * Open MPI's osc/rdma reaches the provider through btl/ofi. Without that it
 * would take any other btl, whereas osc/pt2pt sends tagged messages.
 */
static void route_windows(void)
{
	static const struct setting no_rdma = { MCA_PREFIX "osc", "^rdma" };
	const char *btls = env_get(MCA_PREFIX "btl");
	bool ofi = !btls || permits(btls, "ofi");
	bool rdma = ofi && !avoids_rdma();

	if (ofi)
		env_set(MCA_PREFIX "btl", rdma ? "self,ofi" : "self");
	if (!rdma)
		apply(&no_rdma);
	/* As in Open MPI 5: below osc/sm, for MPI_Win_allocate() on one host. */
	set_default(MCA_PREFIX "osc_rdma_priority", "20");
	/*
	 * Given a short accumulate, btl/ofi aborts on an operation that it or the
	 * provider lacks, and takes every integer to be unsigned. This makes all
	 * of them a get and a put under the window's lock, as long ones are.
	 */
	set_default(MCA_PREFIX "osc_rdma_network_max_amo", "0");
}

void select_tagwire(const char *self)
{
	for (const struct setting *s = settings; s->name; s++)
		apply(s);
	choose_pml(self);
	route_windows();
	/*
	 * An MPICH built for UCX alone, as Debian's is, ignores the choice of a
	 * netmod. This leaves it no transport, and UCX prints the name.
	 */
	env_set("UCX_TLS", "tagwire-run-needs-an-MPI-built-with-libfabric");
}

static bool is_option(const char *word, const char *ending)
{
	size_t length = strlen(word), tail = strlen(ending);

	return word[0] == '-' && length > tail &&
	       !strcmp(word + length - tail, ending);
}

/* What "NAME=VALUE", "-genv NAME VALUE" or "--mca NAME VALUE" gives @name. */
static const char *value_in(char **words, const char *name)
{
	size_t length = strlen(name), prefix = strlen(MCA_PREFIX);

	if (!strncmp(words[0], name, length) && words[0][length] == '=')
		return words[0] + length + 1;
	if (!words[1])
		return NULL;
	if (is_option(words[0], "env") && !strcmp(words[1], name))
		return words[2];
	if (is_option(words[0], "mca") && !strncmp(name, MCA_PREFIX, prefix) &&
	    !strcmp(words[1], name + prefix))
		return words[2];
	return NULL;
}

static void check_setting(char **words, const struct setting *ours)
{
	const char *value = value_in(words, ours->name);

	if (value && !within(value, ours->value))
		run_fail("the command's %s=%s " DEFEATS ": drop that option",
			 ours->name, value);
}

static void check_settings(char **words)
{
	const char *value = value_in(words, "UCX_TLS");

	if (value)
		run_fail("the command's UCX_TLS=%s " DEFEATS
			 ": drop that option",
			 value);
	for (const struct setting *s = settings; s->name; s++)
		check_setting(words, s);
	check_setting(words, &pmls);
}

/* Slurm passes on the whole environment only if @list has ALL. */
static void check_export(const char *source, const char *list)
{
	bool all = false;

	for (const char *item = list; item; item = next_item(item)) {
		char *words[2] = {};

		words[0] = strndup(item, strcspn(item, ","));
		if (!words[0])
			run_fail("out of memory");
		all |= !strcasecmp(words[0], "ALL");
		check_settings(words);
		free(words[0]);
	}
	if (!all)
		run_fail("%s=%s " DEFEATS
			 ": drop it, or put 'tagwire run --' after srun",
			 source, list);
}

static const char *export_option(char **words)
{
	return strcmp(*words, "--export") ? value_in(words, "--export") :
					    words[1];
}

static void check_option(char **words)
{
	for (const char *const *option = isolating; *option; option++)
		if (!strcmp(*words, *option))
			run_fail("%s " DEFEATS
				 ": drop it, or put 'tagwire run --' after it",
				 *option);
	check_settings(words);
}

/* A program's own --export means nothing to us, so look only after srun. */
void check_options(char **command)
{
	const char *inherited = NULL;
	bool slurm = false;

	for (; *command; command++) {
		check_option(command);
		if (!strcmp(basename(*command), "srun")) {
			slurm = true;
			inherited = env_get("SLURM_EXPORT_ENV");
		} else if (slurm && export_option(command)) {
			inherited = NULL;
			check_export("--export", export_option(command));
		}
	}
	if (inherited)
		check_export("SLURM_EXPORT_ENV", inherited);
}
