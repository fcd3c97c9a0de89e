// SPDX-License-Identifier: MIT
#include <string.h>

#include "counters.h"
#include "text.h"

bool split_counter(const char *name, const char **operation, const char **path)
{
	static const char *const endings[] = { "_short", "_buffered",
					       "_zero_copy", "_bytes" };

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		if (ends_with(name, endings[i])) {
			*operation =
				text("%.*s",
				     (int)(strlen(name) - strlen(endings[i])),
				     name);
			*path = endings[i] + 1;
			return true;
		}
	}
	return false;
}
