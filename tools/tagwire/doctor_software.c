// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <tagwire.h>

#include "doctor.h"
#include "provider.h"
#include "query.h"
#include "text.h"

#define RELOAD "sudo modprobe -r tagwire && sudo modprobe tagwire"
#define INSTALL(packages) \
	"sudo apt install " packages "  # or: sudo make install"

/* Closes @stream, which may be NULL. Returns "" if it has no line. */
static const char *first_line(FILE *stream, int (*close)(FILE *))
{
	char line[256] = "";

	if (!stream)
		return "";
	if (!fgets(line, sizeof(line), stream))
		line[0] = '\0';
	close(stream);
	return text("%.*s", (int)strcspn(line, "\n"), line);
}

/* Of the module that modprobe would load. */
static const char *installed(const char *field)
{
	return first_line(
		popen(text("PATH=$PATH:/usr/sbin:/sbin modinfo -F %s tagwire 2>/dev/null",
			   field),
		      "re"),
		pclose);
}

static void examine_loaded_module(const char *version, const char *on_disk)
{
	const char *build =
		first_line(fopen("/sys/module/tagwire/srcversion", "re"),
			   fclose);

	if (!*on_disk)
		diagnose(VERDICT_WARNING, "module",
			 text("%s is loaded, but modinfo finds none to load after a reboot",
			      version),
			 INSTALL("tagwire-dkms"));
	else if (strcmp(version, on_disk) ||
		 (*build && strcmp(build, installed("srcversion"))))
		diagnose(VERDICT_WARNING, "module",
			 text("%s is loaded, and %s%s is installed; reload it between jobs",
			      version,
			      strcmp(version, on_disk) ? "" :
							 "another build of ",
			      on_disk),
			 RELOAD);
	else
		diagnose(VERDICT_OK, "module",
			 text("%s is loaded and installed", version), NULL);
}

/* Returns the loaded version, or NULL. */
static const char *examine_module(void)
{
	const char *version, *on_disk = installed("version");
	struct utsname system = {};

	if (module_is_loaded()) {
		version = get_text(query_host(), "module_version");
		examine_loaded_module(version, on_disk);
		return version;
	}
	uname(&system);
	if (*on_disk)
		diagnose(VERDICT_PROBLEM, "module",
			 text("%s is installed, but not loaded", on_disk),
			 "sudo modprobe tagwire");
	else
		diagnose(VERDICT_PROBLEM, "module",
			 text("not loaded, and not installed for Linux %s",
			      system.release),
			 INSTALL("tagwire-dkms linux-headers-$(uname -r)"));
	return NULL;
}

/* An older library works on a newer module. */
static void examine_library(const char *module_version)
{
	const char *version = tgw_version(), *where;
	Dl_info library = {};

	dladdr(version, &library);
	where = text("%s in %s", version, library.dli_fname ?: "this command");
	if (strcmp(version, TAGWIRE_VERSION_STRING))
		diagnose(VERDICT_WARNING, "library",
			 text("%s, but this command is " TAGWIRE_VERSION_STRING,
			      where),
			 "unset LD_LIBRARY_PATH; sudo ldconfig");
	else if (module_version && strverscmp(version, module_version) > 0)
		diagnose(VERDICT_WARNING, "library",
			 text("%s is newer than the loaded module", where),
			 RELOAD);
	else
		diagnose(VERDICT_OK, "library", where, NULL);
}

static void examine_device(void)
{
	const char *number =
		first_line(fopen("/sys/class/misc/tagwire/dev", "re"), fclose);
	struct tgw_endpoint *ep;
	struct stat device;
	int err;

	if (stat(TGW_DEVICE_PATH, &device)) {
		diagnose(VERDICT_PROBLEM, "device",
			 TGW_DEVICE_PATH
			 " is missing; a container has to be given it",
			 text("sudo mknod -m 666 " TGW_DEVICE_PATH " c 10 %s",
			      strchr(number, ':') ? strchr(number, ':') + 1 :
						    "MINOR"));
		return;
	}
	err = tgw_open(NULL, &ep);
	if (!err)
		tgw_close(ep);
	/* An administrator may keep it for one group. */
	if ((device.st_mode & 0060) != 0060 && (device.st_mode & 0006) != 0006)
		diagnose(VERDICT_PROBLEM, "device",
			 text(TGW_DEVICE_PATH
			      " has mode %03o, so users cannot open it",
			      device.st_mode & 0777),
			 "sudo chmod 666 " TGW_DEVICE_PATH);
	else if (err)
		diagnose(VERDICT_PROBLEM, "device",
			 text("cannot open an endpoint: %s", tgw_strerror(err)),
			 "sudo dmesg | grep tagwire; tagwire ps");
	else
		diagnose(VERDICT_OK, "device",
			 text(TGW_DEVICE_PATH
			      " has mode %03o, and an endpoint opens",
			      device.st_mode & 0777),
			 NULL);
}

static void examine_provider(void)
{
	const char *theirs = getenv(PROVIDER_PATH), *ours = PROVIDER_DIR, *file;
	const char *visible = provider_in(theirs ?: PROVIDER_DIR);
	char self[PATH_MAX];
	void *library;

	if (realpath("/proc/self/exe", self))
		ours = own_provider_directory(self);
	file = visible ?: provider_in(ours);
	if (!file) {
		diagnose(VERDICT_WARNING, "provider",
			 text(PROVIDER
			      " is not in %s, so MPI cannot use tagwire",
			      ours),
			 INSTALL("tagwire-libfabric"));
		return;
	}
	library = dlopen(file, RTLD_NOW);
	if (!library || !dlsym(library, "fi_prov_ini"))
		diagnose(VERDICT_PROBLEM, "provider",
			 text("it does not load: %s", dlerror()),
			 INSTALL("--reinstall tagwire-libfabric libfabric1"));
	else if (!visible)
		diagnose(VERDICT_WARNING, "provider",
			 text("libfabric finds %s only under tagwire run",
			      file),
			 text("export " PROVIDER_PATH "=%s", ours));
	else
		diagnose(VERDICT_OK, "provider",
			 text("%s loads, and is where libfabric looks", file),
			 NULL);
}

/* People ask, because other RDMA software fails under a low limit. */
static void show_memlock(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	diagnose(VERDICT_OK, "memlock",
		 text("%s; tagwire needs none",
		      limit.rlim_cur == RLIM_INFINITY ?
			      "unlimited" :
			      size_text(limit.rlim_cur)),
		 NULL);
}

void examine_software(void)
{
	const char *module_version = examine_module();

	examine_library(module_version);
	if (module_version)
		examine_device();
	examine_provider();
	show_memlock();
}
