# SPDX-License-Identifier: MIT

$(call mpi_program,bin/mpi-bench,tools/bench/mpi.c)
$(call program,bin/scale-bench,$(wildcard tools/bench/scale*.c) tools/examples/exchange.c)
$(call program,bin/native-bench,$(wildcard tools/bench/native*.c),,-D_GNU_SOURCE)

RIG_PACKAGES += libucx-dev

# The same patterns on each library that is here. They share their main().
TRAFFIC := $(addprefix tools/bench/traffic/,main.c meter.c team.c) tools/tagwire/perf_socket.c
traffic_program = $(if $(shell $(PKG_CONFIG) --exists $2 && echo yes),\
	$(call program,bin/traffic-$1,tools/bench/traffic/$1.c $(TRAFFIC),$2,-D_GNU_SOURCE))

$(call program,bin/traffic-tagwire,tools/bench/traffic/tagwire.c $(TRAFFIC),,-D_GNU_SOURCE)
$(call traffic_program,ucx,ucx)
$(call traffic_program,fabric,libfabric)
$(call traffic_program,mpi,ompi-c)
