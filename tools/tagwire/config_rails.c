// SPDX-License-Identifier: MIT
/* The "rail" lines: picking interfaces, and having "tagwire rail" add them. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "interface.h"
#include "query.h"
#include "rail.h"
#include "text.h"

static bool could_be_a_rail(const struct ifaddrs *entry,
			    struct in6_addr *address)
{
	return (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
	       read_address(entry, address) && !IN6_IS_ADDR_LINKLOCAL(address);
}

static bool in_subnet(const struct in6_addr *address,
		      const struct tgw_rail_prefix *subnet)
{
	struct in6_addr base;

	memcpy(&base, subnet->address, sizeof(base));
	for (unsigned int bit = 0; bit < subnet->length; bit++)
		if ((address->s6_addr[bit / 8] ^ base.s6_addr[bit / 8]) &
		    0x80 >> bit % 8)
			return false;
	return IN6_IS_ADDR_V4MAPPED(address) == IN6_IS_ADDR_V4MAPPED(&base);
}

static bool picks(const struct rule *rule, const struct ifaddrs *entry,
		  struct choice *choice)
{
	*choice = (struct choice){ .rule = rule };
	snprintf(choice->name, sizeof(choice->name), "%s", interface_of(entry));
	if (!could_be_a_rail(entry, &choice->address) ||
	    !in_subnet(&choice->address, &rule->subnet) ||
	    fnmatch(rule->pattern, choice->name, 0))
		return false;
	choice->ifindex = if_nametoindex(choice->name);
	return choice->ifindex;
}

static const struct choice *find(const struct choice *choices,
				 unsigned int ifindex)
{
	while (choices && choices->ifindex != ifindex)
		choices = choices->next;
	return choices;
}

struct choice *config_choose(const struct config *config)
{
	struct choice *choices = NULL, **last = &choices, choice;
	struct ifaddrs *all = list_addresses(), *entry;

	for (struct rule *rule = config->rules; rule; rule = rule->next) {
		for (entry = all; entry; entry = entry->ifa_next) {
			if (!picks(rule, entry, &choice) ||
			    find(choices, choice.ifindex))
				continue;
			*last = allocate(1, sizeof(choice));
			**last = choice;
			last = &(*last)->next;
		}
	}
	freeifaddrs(all);
	return choices;
}

json_t *config_describe(const struct choice *choice)
{
	const struct rule *rule = choice->rule;
	const char *options = NULL;
	json_t *row = json_object();

	for (int i = 0; i < rule->option_count; i++)
		options = options ? text("%s %s", options, rule->options[i]) :
				    rule->options[i];
	set_text(row, "interface", choice->name);
	set_text(row, "address", address_text(&choice->address));
	set_number(row, "line", rule->line);
	set_text(row, "options", options);
	return row;
}

void config_free_choices(struct choice *choices)
{
	struct choice *next;

	for (; choices; choices = next) {
		next = choices->next;
		free(choices);
	}
}

/* Runs "tagwire rail" with these words, and then the options of @rule. */
static int rail(const struct rule *rule, const char *action, const char *name,
		const char *option)
{
	const char *argv[RULE_OPTIONS_MAX + 5] = { "rail", action, name,
						   option };
	int argc = option ? 4 : 3;

	for (int i = 0; rule && i < rule->option_count; i++)
		argv[argc++] = rule->options[i];
	command_name = "rail";
	want_json = false;
	optind = 0;
	return rail_main(argc, (char **)argv);
}

static int try_options(const void *rule)
{
	return rail(rule, "add", "any", "--dry-run");
}

static bool has_address(const char *name, const char *address)
{
	struct rule rule = { .pattern = "*" };
	struct ifaddrs *all, *entry;
	struct choice choice;

	parse_prefix(address, &rule.subnet);
	all = list_addresses();
	for (entry = all; entry; entry = entry->ifa_next)
		if (picks(&rule, entry, &choice) && !strcmp(choice.name, name))
			break;
	freeifaddrs(all);
	return entry;
}

/* A rail is replaced only when its address has gone, and so no job can use it. */
static int add_rail(const void *chosen)
{
	const struct choice *choice = chosen;
	const char *address = address_text(&choice->address);
	json_t *rails = query_rails(), *old;
	bool as_json = want_json;

	for_each_item(old, rails) {
		if (!has_text(old, "interface", harmless(choice->name)))
			continue;
		if (has_address(choice->name, get_text(old, "address")))
			return 0;
		if (rail(NULL, "del", choice->name, NULL))
			return EXIT_FAILURE;
	}
	if (rail(choice->rule, "add", choice->name,
		 text("--address=%s", address)))
		return EXIT_FAILURE;
	if (as_json)
		print_json_line(config_describe(choice));
	else
		printf("added the rail %s at %s\n", harmless(choice->name),
		       address);
	return 0;
}

bool config_check_options(const struct config *config, const struct rule *rule)
{
	const char *why = config_attempt(try_options, rule);

	return !why || config_complain(config, rule->line, "%s", why);
}

bool config_add_rails(const struct config *config, struct choice *choices,
		      const struct choice *before)
{
	bool ok = true;

	for (struct choice *choice = choices; choice; choice = choice->next) {
		const struct choice *old = find(before, choice->ifindex);
		const char *why;

		if (old && !IN6_ARE_ADDR_EQUAL(&old->address, &choice->address))
			old = NULL;
		if (old && !old->failed)
			continue;
		why = config_attempt(add_rail, choice);
		choice->failed = why;
		if (why && !old)
			config_complain(config, choice->rule->line, "%s", why);
		ok &= !why;
	}
	return ok;
}
