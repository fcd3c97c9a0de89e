# SPDX-License-Identifier: MIT

$(call program,selftests/tagwire-soak,\
	$(wildcard tools/soak/*.c)\
	$(patsubst %,tools/testing/selftests/tagwire/support/%.c,atomic base),,$$(TEST_CFLAGS))

.PHONY: soak
soak:
	@tools/soak/run $(if $(SECONDS),--seconds $(SECONDS)) $(if $(SEED),--seed $(SEED)) \
		$(if $(KERNEL),--kernel $(KERNEL)) $(if $(RAIL),--rail $(RAIL))
