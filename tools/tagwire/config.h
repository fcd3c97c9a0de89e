/* SPDX-License-Identifier: MIT */
/* "tagwire config": what /etc/tagwire.conf says, and putting it into effect. */
#ifndef CONFIG_H
#define CONFIG_H

#include <net/if.h>
#include <netinet/in.h>

#include <linux/tagwire_netlink.h>

#include "output.h"

#define MODULE_DIR "/sys/module/tagwire"
#define RULE_OPTIONS_MAX 64

/* A "set" line. */
struct setting {
	struct setting *next;
	unsigned int line;
	const char *name;
	const char *value;
};

/* A "rail" line. */
struct rule {
	struct rule *next;
	unsigned int line;
	const char *pattern;
	struct tgw_rail_prefix subnet;
	int option_count;
	char *options[RULE_OPTIONS_MAX];
};

/* The lists are in the file's order. */
struct config {
	const char *path;
	struct setting *settings;
	struct rule *rules;
	/* 0 if there is no "key" line. The path is NULL for "key none". */
	unsigned int key_line;
	const char *key_path;
};

/* An interface that a rule has picked. */
struct choice {
	struct choice *next;
	const struct rule *rule;
	unsigned int ifindex;
	char name[IF_NAMESIZE];
	struct in6_addr address;
	bool failed;
};

int config_main(int argc, char **argv);

/* Reports every bad line, and exits if there was one. */
void config_read(struct config *config, const char *path);
/* Returns false. */
PRINTF(3)
bool config_complain(const struct config *config, unsigned int line,
		     const char *format, ...);

/* Runs @work in a child. Returns NULL, or its complaint without the signature. */
const char *config_attempt(int (*work)(const void *argument),
			   const void *argument);

/* Those that return a bool have reported why it is false. */
void config_load_module(const struct config *config);
bool config_check_settings(const struct config *config);
bool config_apply_settings(const struct config *config);

bool config_check_key(const struct config *config);
bool config_apply_key(const struct config *config);

bool config_check_options(const struct config *config, const struct rule *rule);
struct choice *config_choose(const struct config *config);
json_t *config_describe(const struct choice *choice);
void config_free_choices(struct choice *choices);
/* Skips those that @before has done, and does not report a failure twice. */
bool config_add_rails(const struct config *config, struct choice *choices,
		      const struct choice *before);

_Noreturn void config_watch(const struct config *config);

#endif /* CONFIG_H */
