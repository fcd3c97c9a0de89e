// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "text.h"

#define DEFAULT_PATH "/etc/tagwire.conf"

static const char usage[] =
	"usage: tagwire config check|apply|watch [OPTION...] [FILE]\n"
	"\n"
	"Sets a node up as FILE says, by default " DEFAULT_PATH
	". A file with a\n"
	"malformed line changes nothing. Rails that exist are left as they are.\n"
	"\n"
	"  check   report bad lines, and list the interfaces that it picks on this node\n"
	"  apply   load the module, set its parameters and key, and add the rails\n"
	"  watch   apply, and again when an address appears or the module is reloaded;\n"
	"          this is what tagwire.service runs\n"
	"\n"
	"  -j, --json             write JSON; apply and watch an object on a line for each\n"
	"                         rail that they add\n";

static const struct column columns[] = { { "INTERFACE", "interface",
					   CELL_TEXT },
					 { "ADDRESS", "address", CELL_TEXT },
					 { "LINE", "line", CELL_NUMBER },
					 { "OPTIONS", "options", CELL_TEXT },
					 {} };

static bool check(const struct config *config)
{
	struct choice *choices = config_choose(config);
	json_t *rows = json_array();
	bool ok;

	for (struct choice *choice = choices; choice; choice = choice->next)
		json_array_append_new(rows, config_describe(choice));
	print_rows(columns, rows);
	if (!choices && !want_json)
		printf("%s picks no interface on this node.\n",
		       harmless(config->path));
	json_decref(rows);
	config_free_choices(choices);
	ok = config_check_settings(config);
	return config_check_key(config) && ok;
}

static bool apply(const struct config *config)
{
	struct choice *choices;
	bool ok;

	config_load_module(config);
	ok = config_apply_settings(config);
	if (!config_apply_key(config))
		return false;
	choices = config_choose(config);
	ok &= config_add_rails(config, choices, NULL);
	config_free_choices(choices);
	return ok;
}

int config_main(int argc, char **argv)
{
	static struct config config;
	const char *action, *path;

	next_option(argc, argv, NULL, usage);
	action = optind < argc ? argv[optind++] : "";
	path = optind < argc ? argv[optind++] : DEFAULT_PATH;
	expect_no_operands(argc, argv);
	if (strcmp(action, "check") && strcmp(action, "apply") &&
	    strcmp(action, "watch"))
		misuse("check, apply or watch?");

	config_read(&config, path);
	if (!strcmp(action, "watch"))
		config_watch(&config);
	if (!strcmp(action, "apply"))
		return apply(&config) ? 0 : EXIT_FAILURE;
	return check(&config) ? 0 : EXIT_FAILURE;
}
