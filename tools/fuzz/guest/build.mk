# SPDX-License-Identifier: MIT

$(call program,selftests/tagwire-fuzz,$(wildcard tools/fuzz/guest/*.c) $(TEST_SUPPORT),,\
	$(TEST_CFLAGS) -I$(TEST_DIR))
