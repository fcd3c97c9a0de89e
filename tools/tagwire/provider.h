/* SPDX-License-Identifier: MIT */
/* Where the libfabric provider is. */
#ifndef PROVIDER_H
#define PROVIDER_H

#define PROVIDER "libtagwire-fi.so"
#define PROVIDER_PATH "FI_PROVIDER_PATH"

/* Its file in the first of @directories, a list with colons, or NULL. */
const char *provider_in(const char *directories);
/* Beside the command at @self, as in a build tree, or else where it installs. */
const char *own_provider_directory(const char *self);

#endif /* PROVIDER_H */
