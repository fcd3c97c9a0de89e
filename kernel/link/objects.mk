# SPDX-License-Identifier: GPL-2.0-only
tagwire-y += link/caller.o link/hello.o link/host.o link/rail.o \
	link/rail_config.o link/receive.o link/send.o link/sink.o \
	link/source.o link/state.o link/table.o
tagwire-y += transport/dma.o transport/rc_cm.o transport/rc_io.o \
	transport/rc_verbs.o
tagwire-y += inspect/netlink_rail.o
tagwire-$(CONFIG_TAGWIRE_KUNIT_TEST) += tests/link_fake.o tests/link_test.o \
	tests/link_wire_test.o
