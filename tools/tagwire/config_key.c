// SPDX-License-Identifier: MIT
/* The "key" line: the secret that hosts prove to each other. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "netlink.h"
#include "text.h"

/* Returns NULL, or why a file like this cannot be the key. */
static const char *objection(const char *path, const struct stat *file)
{
	if (!S_ISREG(file->st_mode) || file->st_size < TGW_KEY_MIN_SIZE ||
	    file->st_size > TGW_KEY_MAX_SIZE)
		return text("%s is not a file of %d to %d bytes", path,
			    TGW_KEY_MIN_SIZE, TGW_KEY_MAX_SIZE);
	if (file->st_uid || file->st_mode & 0077)
		return text("%s must be root's alone: chown root, chmod 600",
			    path);
	return NULL;
}

bool config_check_key(const struct config *config)
{
	const char *path = config->key_path, *why;
	struct stat file;

	if (!path)
		return true;
	why = stat(path, &file) ? text("cannot open %s: %m", path) :
				  objection(path, &file);
	return !why || config_complain(config, config->key_line, "%s", why);
}

static void put_key(struct nl_msg *request, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char bytes[TGW_KEY_MAX_SIZE];
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		fail("cannot open %s: %m", path);
	if (objection(path, &file))
		fail("%s", objection(path, &file));
	if (read(fd, bytes, sizeof(bytes)) != file.st_size)
		fail("cannot read all of %s", path);
	close(fd);
	put_bytes(request, TGW_A_KEY_BYTES, bytes, file.st_size);
}

static int set_key(const void *path)
{
	struct nl_msg *request = new_request(TGW_CMD_KEY_SET, 0);

	if (path)
		put_key(request, path);
	else
		put_bytes(request, TGW_A_KEY_NONE, "", 0);
	perform_request(request, NULL, "set the key");
	return 0;
}

/* The secret is only ever in the memory of a process that ends at once. */
bool config_apply_key(const struct config *config)
{
	const char *why = config->key_line ?
				  config_attempt(set_key, config->key_path) :
				  NULL;

	return !why || config_complain(config, config->key_line,
				       "%s; no rail is added", why);
}
