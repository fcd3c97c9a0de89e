# SPDX-License-Identifier: MIT

PACKAGES += libibverbs-dev libjansson-dev libsmartcols-dev

COMMAND_PATHS = -DPROVIDER_DIR='"$(FABRICDIR)"' -DCOMPONENT_DIR='"$(PMLDIR)"' \
	-DCOMPONENT_LAUNCHER='"$(PML_LAUNCHER)"'

$(call program,bin/tagwire,$(wildcard tools/tagwire/*.c),\
	libnl-genl-3.0 libibverbs jansson smartcols,\
	-D_GNU_SOURCE -Wno-missing-field-initializers $$(COMMAND_PATHS))

$(call objects,$(addprefix tools/tagwire/,doctor_software.c provider.c run_component.c)): \
	$(O)/obj/paths

$(O)/obj/paths: FORCE
	$(call record,$(COMMAND_PATHS))
