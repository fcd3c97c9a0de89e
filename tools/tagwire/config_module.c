// SPDX-License-Identifier: MIT
/* Loading the module, and the "set" lines. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "text.h"

static bool is_loaded(void)
{
	return !access(MODULE_DIR, F_OK);
}

static bool try_to_load(const struct setting *settings)
{
	const struct setting *setting;
	size_t count = 2;
	const char **argv;
	int status;
	pid_t pid;

	for (setting = settings; setting; setting = setting->next)
		count++;
	argv = allocate(count + 1, sizeof(*argv));
	argv[0] = "/sbin/modprobe";
	argv[1] = "tagwire";
	for (setting = settings; setting; setting = setting->next)
		argv[--count] = text("%s=%s", setting->name, setting->value);
	errno = posix_spawn(&pid, argv[0], NULL, NULL, (char **)argv, environ);
	if (errno || waitpid(pid, &status, 0) < 0)
		fail("cannot run %s: %m", argv[0]);
	free(argv);
	return !status;
}

void config_load_module(const struct config *config)
{
	if (is_loaded() || try_to_load(config->settings))
		return;
	/* Setting them one by one then shows which line is at fault. */
	if (!config->settings || !try_to_load(NULL))
		fail("cannot load the module; \"tagwire doctor\" may tell why");
}

static const char *path_of(const struct setting *setting)
{
	return text(MODULE_DIR "/parameters/%s", setting->name);
}

static bool check_setting(const struct config *config,
			  const struct setting *setting, struct stat *file)
{
	return !stat(path_of(setting), file) ||
	       config_complain(config, setting->line,
			       "the loaded module has no parameter \"%s\"",
			       setting->name);
}

bool config_check_settings(const struct config *config)
{
	const struct setting *setting = is_loaded() ? config->settings : NULL;
	struct stat file;
	bool ok = true;

	for (; setting; setting = setting->next)
		ok &= check_setting(config, setting, &file);
	return ok;
}

/* The kernel shows a boolean as Y or N, however it was given. */
static bool means(const char *shown, const char *given)
{
	if (!strcmp(shown, "Y"))
		return strchr("1yYtT", *given) || !strcasecmp(given, "on");
	if (!strcmp(shown, "N"))
		return strchr("0nNfF", *given) || !strcasecmp(given, "off");
	return !strcmp(shown, given);
}

static bool compare_setting(const struct config *config,
			    const struct setting *setting)
{
	FILE *file = fopen(path_of(setting), "re");
	char shown[256] = "";

	if (file) {
		if (fgets(shown, sizeof(shown), file))
			shown[strcspn(shown, "\n")] = '\0';
		fclose(file);
	}
	return means(shown, setting->value) ||
	       config_complain(
		       config, setting->line,
		       "%s stays \"%s\": it takes a valid value only as the module loads",
		       setting->name, shown);
}

static bool write_setting(const struct config *config,
			  const struct setting *setting)
{
	int fd = open(path_of(setting), O_WRONLY | O_CLOEXEC);
	bool ok = fd >= 0 &&
		  write(fd, setting->value, strlen(setting->value)) >= 0;

	if (!ok)
		config_complain(config, setting->line,
				"cannot set %s to %s: %m", setting->name,
				setting->value);
	if (fd >= 0)
		close(fd);
	return ok;
}

bool config_apply_settings(const struct config *config)
{
	const struct setting *setting;
	struct stat file;
	bool ok = true;

	for (setting = config->settings; setting; setting = setting->next)
		ok &= check_setting(config, setting, &file) &&
		      (file.st_mode & 0200 ? write_setting(config, setting) :
					     compare_setting(config, setting));
	return ok;
}
