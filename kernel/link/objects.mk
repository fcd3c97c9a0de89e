# SPDX-License-Identifier: GPL-2.0-only
tagwire-y += $(addprefix link/,attend.o caller.o greeter.o hello.o host.o key.o outlet.o \
	path.o ping.o rail.o rail_config.o receive.o report.o scout.o send.o \
	sink.o source.o state.o table.o timers.o)
tagwire-y += $(addprefix transport/,cm.o dma.o rc_cm.o rc_io.o \
	rc_pool.o rc_verbs.o tcp_conn.o tcp_receive.o tcp_send.o tcp_socket.o \
	transport.o ud_cm.o ud_flow.o ud_io.o ud_pace.o ud_queue.o \
	ud_receiver.o ud_sender.o ud_verbs.o ud_wake.o)
tagwire-$(CONFIG_TAGWIRE_TEST_HOOKS) += transport/quirk.o
tagwire-$(CONFIG_TAGWIRE_KUNIT_TEST) += $(addprefix tests/,link_fake.o \
	link_key_test.o link_path_test.o link_test.o link_wire_test.o tcp_test.o \
	ud_flow_test.o)
