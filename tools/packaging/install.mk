# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# udev and modprobe do not look under PREFIX.
UDEVDIR ?= /etc/udev/rules.d
MODDIR ?= /lib/modules/$(KRELEASE)/extra
# Nor does libfabric.
FABRICDIR ?= $(or $(shell $(PKG_CONFIG) --variable=libdir libfabric 2>/dev/null),$(LIBDIR))/libfabric

# These are linked a second time, without the build tree's rpath. "make" does
# that, so that "sudo make install" leaves no files of root's in the tree.
INSTALL_PROGRAMS := $(addprefix $(O)/install/,$(filter bin/tagwire,$(PROGRAMS)))
all: $(INSTALL_PROGRAMS)

INSTALLED := $(addprefix $(BINDIR)/,$(notdir $(INSTALL_PROGRAMS))) \
	$(addprefix $(LIBDIR)/,$(LIB_SONAME) libtagwire.so libtagwire.a pkgconfig/tagwire.pc) \
	$(LIB_HEADERS:lib/include/%=$(INCLUDEDIR)/%) \
	$(UAPI_HEADERS:include/uapi/%=$(INCLUDEDIR)/%) \
	$(FABRICDIR)/$(notdir $(FABRIC_PROVIDER)) \
	$(UDEVDIR)/60-tagwire.rules $(MODDIR)/tagwire.ko

# With DESTDIR this is the package's job. udev may not be running.
define refresh_system
depmod $(KRELEASE)
ldconfig
@udevadm control --reload 2>/dev/null || true
endef

.PHONY: install uninstall
install: library provider module $(INSTALL_PROGRAMS)
	install -D -t $(DESTDIR)$(BINDIR) $(INSTALL_PROGRAMS)
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(O)/lib/$(LIB_SONAME) $(O)/lib/libtagwire.a
	ln -sf $(LIB_SONAME) $(DESTDIR)$(LIBDIR)/libtagwire.so
	for h in $(LIB_HEADERS:lib/include/%=%); do \
		install -D -m 644 lib/include/$$h $(DESTDIR)$(INCLUDEDIR)/$$h || exit; done
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/linux $(UAPI_HEADERS)
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' lib/tagwire.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/tagwire.pc
	$(if $(HAVE_FABRIC),install -D -m 644 -t $(DESTDIR)$(FABRICDIR) $(FABRIC_PROVIDER))
	install -D -m 644 -t $(DESTDIR)$(UDEVDIR) tools/packaging/60-tagwire.rules
	install -D -m 644 -t $(DESTDIR)$(MODDIR) $(MODULE_DIR)/tagwire.ko
	$(if $(DESTDIR),,$(refresh_system))

uninstall:
	rm -f $(addprefix $(DESTDIR),$(INSTALLED))
	@rmdir $(DESTDIR)$(INCLUDEDIR)/tagwire 2>/dev/null || true
	$(if $(DESTDIR),,$(refresh_system))
