# SPDX-License-Identifier: MIT

$(call program,bin/tagwire,$(wildcard tools/tagwire/*.c),libnl-genl-3.0,\
	-D_GNU_SOURCE -DPROVIDER_DIR='"$$(FABRICDIR)"')
