# SPDX-License-Identifier: MIT

PACKAGES += libibverbs-dev libjansson-dev libsmartcols-dev

$(call program,bin/tagwire,$(wildcard tools/tagwire/*.c),\
	libnl-genl-3.0 libibverbs jansson smartcols,\
	-D_GNU_SOURCE -Wno-missing-field-initializers -DPROVIDER_DIR='"$$(FABRICDIR)"' \
	-DCOMPONENT_DIR='"$$(PMLDIR)"' -DCOMPONENT_LAUNCHER='"$$(PML_LAUNCHER)"')
