// SPDX-License-Identifier: MIT
/* Reading tagwire.conf. Documentation/configuration.rst has the format. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "rail.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LINE_LENGTH_MAX 4096
/* Beyond this many, it is probably some other file. */
#define BAD_LINES_MAX 20

/* Each kind of line is read with its keyword already taken by strtok(). */
struct reader {
	struct config *config;
	unsigned int line;
	struct setting **last_setting;
	struct rule **last_rule;
};

#define bad_line(reader, ...) \
	config_complain((reader)->config, (reader)->line, __VA_ARGS__)

bool config_complain(const struct config *config, unsigned int line,
		     const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	remark("%s:%u: %s", config->path, line, message);
	return false;
}

static bool consists_of(const char *word, const char *characters)
{
	return !word[strspn(word, characters)];
}

static char *copy_of(const char *word)
{
	return strcpy(allocate(1, strlen(word) + 1), word);
}

static bool read_setting(struct reader *reader)
{
	char *name = strtok(NULL, BLANKS "="),
	     *value = strtok(NULL, BLANKS "=");
	struct setting *setting = reader->config->settings;

	if (!value || strtok(NULL, BLANKS))
		return bad_line(reader, "set takes one name and one value");
	if (!consists_of(name, "abcdefghijklmnopqrstuvwxyz0123456789_"))
		return bad_line(reader, "\"%s\" is not a parameter's name",
				name);
	for (; setting; setting = setting->next)
		if (!strcmp(setting->name, name))
			return bad_line(reader, "line %u has set %s already",
					setting->line, name);

	setting = allocate(1, sizeof(*setting));
	setting->line = reader->line;
	setting->name = copy_of(name);
	setting->value = copy_of(value);
	*reader->last_setting = setting;
	reader->last_setting = &setting->next;
	return true;
}

static bool read_key(struct reader *reader)
{
	struct config *config = reader->config;
	const char *path = strtok(NULL, BLANKS);

	if (!path || strtok(NULL, BLANKS) ||
	    (*path != '/' && strcmp(path, "none")))
		return bad_line(reader,
				"key takes a file's absolute path, or none");
	if (config->key_line)
		return bad_line(reader, "line %u has set the key already",
				config->key_line);
	config->key_line = reader->line;
	config->key_path = *path == '/' ? copy_of(path) : NULL;
	return true;
}

static bool check_early_rails(const struct config *config)
{
	const struct setting *setting = config->key_path ? config->settings :
							   NULL;

	while (setting && strcmp(setting->name, "rails"))
		setting = setting->next;
	return !setting ||
	       config_complain(
		       config, setting->line,
		       "these would listen before the key is set; use rail lines");
}

/* No interface has ':' or '/' in its name. */
static bool is_subnet(const char *word)
{
	return strpbrk(word, ":/") ||
	       (strchr(word, '.') && consists_of(word, "0123456789.*"));
}

/* Whatever could never match is refused, because it would fail silently. */
static bool read_selectors(struct reader *reader, struct rule *rule,
			   char **next)
{
	char *word = strtok(NULL, BLANKS);
	const char *subnet = "0.0.0.0/0";

	if (!word || *word == '-')
		return bad_line(reader,
				"rail needs a name pattern or a subnet");
	if (strpbrk(word, ",;={"))
		return bad_line(
			reader,
			"\"%s\" is not one pattern or subnet; give each its own line",
			word);
	rule->pattern = is_subnet(word) ? "*" : copy_of(word);
	if (!is_subnet(word))
		word = strtok(NULL, BLANKS);
	if (word && is_subnet(word) && *word != '-') {
		subnet = word;
		word = strtok(NULL, BLANKS);
	}
	if (!parse_prefix(subnet, &rule->subnet))
		return bad_line(reader,
				"\"%s\" is not a subnet such as 10.1.0.0/16",
				subnet);
	if (word && *word != '-')
		return bad_line(
			reader,
			"unexpected \"%s\": a rail takes one pattern, one subnet, then options",
			word);
	*next = word;
	return true;
}

/* As getopt would take it, which knows abbreviations. */
static bool is_option(const char *word, const char *option)
{
	size_t length = strcspn(word, "=");

	return length > 2 && !strncmp(word, option, length);
}

static bool read_rule(struct reader *reader)
{
	struct rule *rule = allocate(1, sizeof(*rule));
	char *word = NULL;

	rule->line = reader->line;
	*reader->last_rule = rule;
	reader->last_rule = &rule->next;
	if (!read_selectors(reader, rule, &word))
		return false;
	for (; word; word = strtok(NULL, BLANKS)) {
		if (is_option(word, "--address"))
			return bad_line(
				reader,
				"--address differs from node to node; give its subnet before the options");
		if (is_option(word, "--dry-run") || is_option(word, "--help") ||
		    is_option(word, "--json") || !strcmp(word, "--") ||
		    (word[0] == '-' && word[1] != '-'))
			return bad_line(reader, "%s is not an option of a rail",
					word);
		if (rule->option_count == RULE_OPTIONS_MAX)
			return bad_line(reader, "too many options");
		rule->options[rule->option_count++] = copy_of(word);
	}
	return !rule->option_count ||
	       config_check_options(reader->config, rule);
}

/* Cuts the comment off. An unusual space or dash would become part of a name. */
static bool check_characters(struct reader *reader, char *line, size_t length)
{
	size_t i;

	for (i = 0; i < length && line[i] != '#'; i++) {
		unsigned char c = line[i];

		if (c == '"' || c == '\'')
			return bad_line(reader, "leave the quotes out");
		if (!c || c > '~' || (c < ' ' && !strchr(BLANKS, c)))
			return bad_line(
				reader,
				"column %zu has the byte 0x%02x; only comments may be other than plain ASCII",
				i + 1, c);
	}
	/* Or else a comment would swallow the rest of such a file. */
	if (strcspn(line, "\r") + strlen("\r\r\n") < length)
		return bad_line(reader, "a line must end with LF, not only CR");
	line[i] = '\0';
	return true;
}

static bool read_line(struct reader *reader, char *line, size_t length)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	const char *keyword;

	if (!strncmp(line, BYTE_ORDER_MARK, mark)) {
		line += mark;
		length -= mark;
	}
	if (length > LINE_LENGTH_MAX)
		return bad_line(reader, "the line is longer than %d bytes",
				LINE_LENGTH_MAX);
	if (!check_characters(reader, line, length))
		return false;
	keyword = strtok(line, BLANKS);
	if (!keyword)
		return true;
	if (!strcmp(keyword, "set"))
		return read_setting(reader);
	if (!strcmp(keyword, "key"))
		return read_key(reader);
	if (!strcmp(keyword, "rail"))
		return read_rule(reader);
	return bad_line(reader,
			"a line starts with rail, set or key, not \"%s\"",
			keyword);
}

void config_read(struct config *config, const char *path)
{
	struct reader reader = { config, 0, &config->settings, &config->rules };
	FILE *file = fopen(path, "re");
	unsigned int bad = 0;
	char *line = NULL;
	size_t room = 0;
	ssize_t length;

	if (!file)
		fail("cannot open %s: %m", path);
	/* Or a child that exits would seek back to what it had left unread. */
	setbuf(file, NULL);
	*config = (struct config){ .path = path };
	while (bad < BAD_LINES_MAX &&
	       (length = getline(&line, &room, file)) >= 0) {
		reader.line++;
		bad += !read_line(&reader, line, length);
	}
	if (bad || !check_early_rails(config))
		exit(EXIT_FAILURE);
	if (!feof(file))
		fail("cannot read %s: %m", path);
	free(line);
	fclose(file);
}
