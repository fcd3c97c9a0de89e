// SPDX-License-Identifier: MIT
/* Following interfaces, addresses, devices and reloads of the module. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#include "config.h"
#include "text.h"

static struct pollfd subscribe(int protocol, uint32_t groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK,
				       .nl_groups = groups };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC,
			protocol);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		fail("cannot listen for changes: %m");
	return (struct pollfd){ .fd = fd, .events = POLLIN };
}

/* Any message, or the loss of one, only means that it is time to look again. */
static void await_change(struct pollfd *sockets, nfds_t count)
{
	if (poll(sockets, count, -1) < 0 && errno != EINTR)
		fail("cannot wait for changes: %m");
	for (nfds_t i = 0; i < count; i++)
		while (recv(sockets[i].fd, NULL, 0, 0) >= 0 || errno == ENOBUFS)
			;
}

/* Units that are ordered after this one then find the rails there. */
static void tell_systemd_ready(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	size_t length = path ? strlen(path) : 0;
	int fd;

	if (!length || length >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (*path == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 ||
	    sendto(fd, "READY=1", strlen("READY=1"), 0,
		   (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + length) < 0)
		fail("cannot notify systemd: %m");
	close(fd);
}

/* What has been done for one load of the module, which its directory identifies. */
struct progress {
	ino_t module;
	struct choice *choices;
};

/* Not while it is still starting, or going. */
static bool module_is_live(struct stat *directory)
{
	FILE *file = fopen(MODULE_DIR "/initstate", "re");
	/* A module that is built in has no state. */
	bool live = !file || fgetc(file) == 'l';

	if (file)
		fclose(file);
	return live && !stat(MODULE_DIR, directory);
}

/* Returns false if the key keeps it from adding rails. */
static bool catch_up(const struct config *config, struct progress *done)
{
	struct choice *choices;
	struct stat module;
	bool reloaded;

	if (!module_is_live(&module))
		return true;
	reloaded = module.st_ino != done->module;
	if (reloaded && !config_apply_key(config))
		return false;
	if (reloaded)
		config_apply_settings(config);
	choices = config_choose(config);
	config_add_rails(config, choices, reloaded ? NULL : done->choices);
	config_free_choices(done->choices);
	*done = (struct progress){ module.st_ino, choices };
	return true;
}

void config_watch(const struct config *config)
{
	struct pollfd sockets[] = {
		subscribe(NETLINK_ROUTE, RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
						 RTMGRP_IPV6_IFADDR),
		/* The kernel's own events: of modules, and of RDMA devices. */
		subscribe(NETLINK_KOBJECT_UEVENT, 1),
	};
	struct progress done = {};

	config_load_module(config);
	if (!catch_up(config, &done))
		exit(EXIT_FAILURE);
	tell_systemd_ready();
	for (;;) {
		release_texts();
		flush_output();
		await_change(sockets, COUNT_OF(sockets));
		catch_up(config, &done);
	}
}
