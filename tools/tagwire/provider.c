// SPDX-License-Identifier: MIT
#include <string.h>
#include <unistd.h>

#include "provider.h"
#include "text.h"

const char *provider_in(const char *directories)
{
	while (*directories) {
		int length = (int)strcspn(directories, ":");
		const char *file = text("%.*s/" PROVIDER, length, directories);

		if (!access(file, R_OK))
			return file;
		directories += length + (directories[length] == ':');
	}
	return NULL;
}

const char *own_provider_directory(const char *self)
{
	const char *beside = text("%.*s/../lib/libfabric",
				  (int)(strrchr(self, '/') - self), self);

	return provider_in(beside) ? beside : PROVIDER_DIR;
}
