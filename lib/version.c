// SPDX-License-Identifier: MIT
#include <tagwire.h>

const char *tgw_version(void)
{
	return TAGWIRE_VERSION_STRING;
}
