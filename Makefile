# SPDX-License-Identifier: MIT
#
# Everything built goes under $(O). "make help" lists the targets.

VERSION := $(shell cut -sd'"' -f2 kernel/version.h)

O ?= $(or $(TAGWIRE_BUILD),build)
# One spelling, or dependency files would name targets that make never asks for.
override O := $(patsubst $(CURDIR)/%,%,$(abspath $(O)))
export TAGWIRE_BUILD := $(abspath $(O))
# Kbuild has its own meaning for these.
MAKEOVERRIDES := $(filter-out O=% VERSION=%,$(MAKEOVERRIDES))
MAKEFLAGS += --no-builtin-rules --no-print-directory

CACHE := $(abspath $(or $(TAGWIRE_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tagwire))
KSELFTEST_DIR := $(CACHE)/linux-source-6.12/tools/testing/selftests

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BASE_CFLAGS := -std=gnu11 -Wall -Wextra $(if $(WERROR),-Werror) -pthread \
	-Ilib/include -Iinclude/uapi -DTAGWIRE_VERSION_STRING='"$(VERSION)"'

Q := $(if $(V),,@)
show = @$(if $(V),:,printf '  %-7s %s\n' $1 $2); mkdir -p $(@D)

# $(call record,TEXT): a recipe that touches its target only when TEXT changes.
quote = '$(subst ','\'',$1)'
record = @mkdir -p $(@D); echo $(call quote,$1) | cmp -s - $@ || \
	echo $(call quote,$1) >$@

# Debian packages that "make user" needs. The rig installs them.
PACKAGES := build-essential pkg-config libnl-genl-3-dev
# The rig adds these, for what is built only where they are, and for its guests.
RIG_PACKAGES = $(PACKAGES) ibverbs-providers libopenmpi-dev openmpi-bin jq python3

pkg = $(if $2,$(shell $(PKG_CONFIG) $1 $2)$(if $(filter-out 0,$(.SHELLSTATUS)),\
	$(error $2 is missing. On Debian: apt install $(sort $(PACKAGES)))))
objects = $(patsubst %.c,$(O)/obj/%.o,$1)

# For the build.mk fragments, whose paths are relative to this directory:
#
#   $(call program,PATH,SOURCES[,PKG-CONFIG MODULES[,CFLAGS[,LDLIBS]]])
#
# builds $(O)/PATH and links it with libtagwire, as in
#
#   $(call program,bin/tagwire,$(wildcard tools/tagwire/*.c),libnl-genl-3.0)
#
# PATH is bin/NAME, built by "make user", or selftests/NAME, built by "make
# selftests" and able to include <kselftest_harness.h>. A source that programs
# share is compiled once, so give them the same flags. A fragment that needs
# another Debian package adds it to PACKAGES.
program = $(eval $(call program_rules,$(strip $1),$2,$(strip $3),$4,$5))

# $(call mpi_program,PATH,SOURCES): the same for an MPI program, if Open MPI is here.
HAVE_MPI := $(shell $(PKG_CONFIG) --exists ompi-c && echo yes)
mpi_program = $(if $(HAVE_MPI),$(call program,$1,$2,ompi-c))

define program_rules
$(if $(filter selftests/%,$1),SELFTESTS,PROGRAMS) += $1
SOURCES += $2
$(call objects,$2) $(2:%.c=$(O)/tidy/%.ok): private OWN_CFLAGS = $4 \
	$$(call pkg,--cflags,$3) \
	$(if $(filter selftests/%,$1),-isystem $(KSELFTEST_DIR))
$(if $(filter selftests/%,$1),$(call objects,$2): | $(KSELFTEST_DIR))
$(O)/$1: private RPATH = -Wl,-rpath,'$$$$ORIGIN/../lib'
$(O)/$1 $(O)/install/$1: $(call objects,$2) | $(O)/lib/libtagwire.so
	$$(call show,LD,$$@)
	$$(Q)$$(CC) $$(CFLAGS) $$(LDFLAGS) -pthread $$(RPATH) -o $$@ $$^ \
		-L$(O)/lib -ltagwire $$(call pkg,--libs,$3) $5
endef

.PHONY: all user selftests module tidy lint format abi test demo bench clean help
.DELETE_ON_ERROR:

all: user module

include $(wildcard lib/build.mk lib/*/build.mk tools/*/build.mk tools/testing/selftests/*/build.mk \
	tools/fuzz/guest/build.mk)

user: library $(addprefix $(O)/,$(PROGRAMS))
selftests: $(addprefix $(O)/,$(SELFTESTS))

$(O)/obj/%.o: %.c $(O)/obj/flags
	$(call show,CC,$<)
	$(Q)$(CC) $(BASE_CFLAGS) $(OWN_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/obj/flags: FORCE
	$(call record,$(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))

-include $(patsubst %.o,%.d,$(call objects,$(sort $(SOURCES))))

$(KSELFTEST_DIR):
	$(Q)tools/vm/kernel source >/dev/null

# The object stands in for the headers that its source includes.
tidy: $(patsubst %.c,$(O)/tidy/%.ok,$(sort $(SOURCES)))
$(O)/tidy/%.ok: %.c $(O)/obj/%.o .clang-tidy
	$(call show,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(BASE_CFLAGS) $(OWN_CFLAGS) $(CPPFLAGS)
	@touch $@

# Kbuild writes beside its sources, so each kernel gets a tree of links to them.
KDIR ?= /lib/modules/$(shell uname -r)/build
KRELEASE := $(or $(shell cut -sd'"' -f2 $(KDIR)/include/generated/utsrelease.h \
	2>/dev/null),$(shell uname -r))
MODULE_NAME ?= $(KRELEASE)
MODULE_DIR := $(O)/module/$(MODULE_NAME)
MODULE_TREE := Kbuild kernel include

module: $(MODULE_DIR)/tagwire.ko

# Dated from the start of its build, so that an edit made meanwhile is not lost.
$(MODULE_DIR)/tagwire.ko: $(MODULE_DIR)/target $(shell find $(MODULE_TREE) 2>/dev/null)
	$(call show,MODULE,$@)
	$(Q)touch $(@D)/started
	$(Q)find $(@D) -xtype l -delete
	$(Q)cp -rsf $(abspath $(MODULE_TREE)) $(@D)
	$(Q)$(MAKE) $(if $(V),,-s) -C $(KDIR) M=$(abspath $(@D)) CONFIG_TAGWIRE=m \
		$(KBUILD_ARGS) modules
	$(Q)cp $(@D)/kernel/tagwire.ko $@
	$(Q)touch -r $(@D)/started $@

# Packaged headers carry old dates, so compare contents and start afresh.
$(MODULE_DIR)/target: FORCE
	@test -e $(KDIR)/Module.symvers || { \
		echo "No kernel headers in $(KDIR)."; \
		echo "Install them (on Debian: apt install linux-headers-$(KRELEASE)),"; \
		echo "set KDIR, or run 'make user' to build without the module."; \
		exit 1; } >&2
	@id="$(realpath $(KDIR)) $(KBUILD_ARGS) $$(cat $(KDIR)/.config $(KDIR)/Module.symvers | cksum)"; \
	echo "$$id" | cmp -s - $@ || { rm -rf $(@D); mkdir -p $(@D); echo "$$id" >$@; }

include tools/packaging/install.mk

lint:
	@tools/testing/run lint

format:
	@tools/testing/lint --format

abi:
	@tools/abi/check --record

test:
	@tools/testing/run $(if $(KERNEL),--kernel $(KERNEL)) $(if $(RAIL),--rail $(RAIL)) $(T)

demo:
	@$(if $(value INPUT),INPUT=$(call quote,$(value INPUT))) tools/examples/demo

bench:
	@tools/bench/run $(if $(HOSTS),--hosts '$(HOSTS)') $(if $(INTERFACE),--interface $(INTERFACE)) $(PARTS)

clean:
	rm -rf $(addprefix $(O)/,bin coverage deb docs fuzz install lib model module obj proof selftests soak strict test tidy vm lock)
	@rmdir $(O) 2>/dev/null || true

help:
	@echo 'make [KDIR=dir]     the module for the running kernel, the library and the tools'
	@echo 'make user           the library and the tools only'
	@echo 'make install        also uninstall; both take PREFIX and DESTDIR'
	@echo 'make deb            Debian packages, in build/deb'
	@echo 'make docs           the manual as HTML and as manual pages, in build/docs'
	@echo 'make demo           a sort and an MPI job across two QEMU guests [INPUT=file]'
	@echo 'make test           everything, or T=program[:test] [KERNEL=lean] [RAIL=siw]'
	@echo 'make test-install   install, upgrade and remove it in a guest'
	@echo 'make fuzz           each fuzzer for 20 minutes [F=name] [SECONDS=n] [SEED=n]'
	@echo 'make soak           30 minutes of everything at once [SECONDS=n] [SEED=n] [KERNEL=] [RAIL=]'
	@echo 'make coverage       the lines of kernel/ and lib/ that the tests run [T=...] [RAIL=]'
	@echo 'make bench          compare with UCX, libfabric and Open MPI [PARTS=...] [HOSTS="a b"]'
	@echo 'make lint           the linters; "make format" applies clang-format'
	@echo 'make abi            at a release: record the interface that lint holds later ones to'
	@echo 'make clean'
	@echo 'O=dir moves the output from build/; V=1 shows commands; WERROR=1 adds -Werror.'

# Lets scripts read a variable.
print-%: FORCE
	@echo $($*)

.PHONY: FORCE
