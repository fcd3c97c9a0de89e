# SPDX-License-Identifier: MIT
#
# local_X_test.c and remote_X_test.c each make the program of that name, and
# pair_X_test.c makes both. All are linked with everything in support/, and those
# of the libfabric provider also with fabric/, and those of CUDA with cuda/ and the
# double of the driver. rogue/ gets the module's wire headers.

TEST_DIR := tools/testing/selftests/tagwire
TEST_SUPPORT := $(wildcard $(TEST_DIR)/support/*.c)
FABRIC_SUPPORT := $(wildcard $(TEST_DIR)/fabric/*.c)
CUDA_SUPPORT := $(wildcard $(TEST_DIR)/cuda/*.c)
ROGUE_SUPPORT := $(wildcard $(TEST_DIR)/rogue/*.c)
# The harness compares any two types, and hands every test all its arguments.
TEST_CFLAGS := -D_GNU_SOURCE -Wno-sign-compare -Wno-unused-parameter

if_fabric = $(if $(findstring _fabric_,$1),$2)
if_cuda = $(if $(findstring _cuda_,$1),$2)
if_rogue = $(if $(findstring _rogue_,$1),$2)
test_programs = $(if $(filter pair_%,$1),$(1:pair_%=local_%) $(1:pair_%=remote_%),$1)

$(foreach source,$(wildcard $(TEST_DIR)/*_test.c),\
	$(foreach name,$(call test_programs,$(basename $(notdir $(source)))),\
		$(call program,selftests/$(name),\
			$(source) $(TEST_SUPPORT) $(call if_fabric,$(name),$(FABRIC_SUPPORT))\
			$(call if_cuda,$(name),$(CUDA_SUPPORT)) $(call if_rogue,$(name),$(ROGUE_SUPPORT))\
			$(if $(findstring _compat_,$(name)),$(TEST_DIR)/compat/converse.c),\
			$(call if_fabric,$(name),libfabric),$(TEST_CFLAGS),\
			$(call if_cuda,$(name),-ltagwire-cuda $(CUDA_TEST_LIBS)))))

ROGUE_SOURCES := $(ROGUE_SUPPORT) $(TEST_DIR)/remote_rogue_test.c
$(call objects,$(ROGUE_SOURCES)) $(ROGUE_SOURCES:%.c=$(O)/tidy/%.ok): \
	private OWN_CFLAGS += -isystem tools/shim -iquote kernel

$(foreach name,$(SELFTESTS),$(call if_cuda,$(name),$(O)/$(name))): | $(CUDA_DOUBLE) $(CUDA_LIBRARIES)

$(call mpi_program,selftests/mpi-checks,$(wildcard $(TEST_DIR)/mpi/*.c))

$(call program,selftests/actor,$(TEST_DIR)/stuck/actor.c,,-D_GNU_SOURCE)
$(call mpi_program,selftests/mpi-stuck,$(TEST_DIR)/stuck/mpi.c)

# With the library built in. The support's messages take uint64_t for a long.
RIG_PACKAGES += gcc-i686-linux-gnu libc6-dev-i386-cross
SELFTESTS += selftests/follower32
FOLLOWER32_SOURCES := $(wildcard $(TEST_DIR)/compat/*.c) $(LIB_SOURCES) \
	$(patsubst %,$(TEST_DIR)/support/%.c,active base counter descriptor message \
		process region side trigger)
$(O)/selftests/follower32: $(FOLLOWER32_SOURCES) $(LIB_HEADERS) $(UAPI_HEADERS) \
		$(wildcard lib/*.h $(TEST_DIR)/support/*.h) | $(KSELFTEST_DIR)
	$(call show,CC32,$@)
	$(Q)i686-linux-gnu-gcc $(BASE_CFLAGS) $(TEST_CFLAGS) -Wno-format -O2 -static \
		-isystem $(KSELFTEST_DIR) -o $@ $(FOLLOWER32_SOURCES)
