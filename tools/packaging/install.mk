# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
# udev, systemd and modprobe do not look under PREFIX.
UDEVDIR ?= /etc/udev/rules.d
UNITDIR ?= /etc/systemd/system
MODDIR ?= /lib/modules/$(KRELEASE)/extra
# Nor does libfabric.
FABRICDIR ?= $(or $(shell $(PKG_CONFIG) --variable=libdir libfabric 2>/dev/null),$(LIBDIR))/libfabric
PMLDIR = $(LIBDIR)/tagwire
DKMSDIR := /usr/src/tagwire-$(VERSION)
COMPLETION := $(DESTDIR)$(DATADIR)/bash-completion/completions/tagwire
CONFIG := $(DESTDIR)/etc/tagwire.conf

# These are linked a second time, without the build tree's rpath. "make" builds
# all that is installed, so that "sudo make install" leaves no files of root's here.
INSTALL_PROGRAMS := $(addprefix $(O)/install/,bin/tagwire bin/tagwire-cuda-check)
.PHONY: installable
installable: library provider component man $(INSTALL_PROGRAMS)
all: installable

define newline


endef

# $(call user_files,ACTION) makes a command of ACTION,DIRECTORY,FILES for each line.
define user_files
$(call $1,$(BINDIR),$(INSTALL_PROGRAMS),755)
$(call $1,$(LIBDIR),$(addprefix $(O)/lib/,$(LIB_SONAME) libtagwire.a))
$(call $1,$(LIBDIR),$(O)/lib/$(CUDA_SONAME) $(CUDA_ARCHIVE))
$(call $1,$(LIBDIR)/pkgconfig,lib/tagwire.pc.in)
$(call $1,$(LIBDIR)/pkgconfig,lib/cuda/tagwire-cuda.pc.in)
$(call $1,$(INCLUDEDIR),lib/include/tagwire.h)
$(call $1,$(INCLUDEDIR)/tagwire,$(filter lib/include/tagwire/%,$(LIB_HEADERS)) $(CUDA_HEADER))
$(call $1,$(INCLUDEDIR)/linux,$(UAPI_HEADERS))
$(call $1,$(UDEVDIR),tools/packaging/60-tagwire.rules)
$(call $1,$(UNITDIR),tools/packaging/tagwire.service.in)
endef

fill_in = sed $(foreach name,PREFIX BINDIR LIBDIR INCLUDEDIR VERSION,-e 's|@$(name)@|$($(name))|')
put_template = $(fill_in) $2 | install -D -m 644 /dev/stdin "$(DESTDIR)$1/$(notdir $(2:.in=))"
put_as_is = install -D -m $(or $3,644) -t "$(DESTDIR)$1" $2
put = $(call $(if $(filter %.in,$2),put_template,put_as_is),$1,$2,$3)
take = rm -f $(foreach file,$(notdir $(2:.in=)),"$(DESTDIR)$1/$(file)")

# With DESTDIR these are the package's job. udev and systemd may not be running.
on_this_system = $(if $(DESTDIR),,$1)
define refresh_system
ldconfig
@udevadm control --reload 2>/dev/null || true
@systemctl daemon-reload 2>/dev/null || true
endef

.PHONY: install install-user install-module install-dkms uninstall deb test-install
install: install-user install-module

install-user: installable
	$(call user_files,put)
	ln -sf $(LIB_SONAME) "$(DESTDIR)$(LIBDIR)/libtagwire.so"
	ln -sf $(CUDA_SONAME) "$(DESTDIR)$(LIBDIR)/libtagwire-cuda.so"
	$(if $(HAVE_FABRIC),$(call put,$(FABRICDIR),$(FABRIC_PROVIDER)))
	$(if $(HAVE_PML),$(call put,$(PMLDIR),$(PML_COMPONENT)))
	$(if $(HAVE_SPHINX),$(foreach n,3 5 7 8,\
		$(call put,$(MANDIR)/man$n,$(MAN)/man$n/*)$(newline)))
	install -D -m 644 tools/tagwire/completion.bash "$(COMPLETION)"
	test -e "$(CONFIG)" || install -D -m 644 tools/packaging/tagwire.conf "$(CONFIG)"
	$(call on_this_system,$(refresh_system))

install-module: module
	$(call put,$(MODDIR),$(MODULE_DIR)/tagwire.ko)
	$(call on_this_system,depmod $(KRELEASE))

# The module's source, for DKMS to build.
install-dkms:
	find $(MODULE_TREE) -type f ! -path 'kernel/tests/*' \
		-exec install -D -m 644 {} "$(DESTDIR)$(DKMSDIR)/{}" ';'
	chmod +x "$(DESTDIR)$(DKMSDIR)/kernel/compat/probe.sh"
	$(call put,$(DKMSDIR),tools/packaging/dkms.conf.in)

# A configuration that was edited stays.
uninstall:
	$(call on_this_system,@systemctl -q disable --now tagwire 2>/dev/null || true)
	$(call user_files,take)
	$(call take,$(LIBDIR),libtagwire.so libtagwire-cuda.so)
	$(call take,$(FABRICDIR),$(FABRIC_PROVIDER))
	$(call take,$(PMLDIR),$(PML_COMPONENT))
	$(call take,$(MODDIR),tagwire.ko)
	rm -f "$(DESTDIR)$(MANDIR)"/man3/tgw_*.3 "$(DESTDIR)$(MANDIR)"/man[578]/tagwire[.-]*
	rm -f "$(COMPLETION)"
	! cmp -s tools/packaging/tagwire.conf "$(CONFIG)" || rm "$(CONFIG)"
	@rmdir "$(DESTDIR)$(INCLUDEDIR)/tagwire" "$(DESTDIR)$(PMLDIR)" 2>/dev/null || true
	$(call on_this_system,depmod $(KRELEASE)$(newline)$(refresh_system))

deb:
	@tools/packaging/deb

test-install:
	@tools/testing/run install
