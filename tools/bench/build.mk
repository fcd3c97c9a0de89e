# SPDX-License-Identifier: MIT

$(call mpi_program,bin/mpi-bench,tools/bench/mpi.c)
$(call program,bin/scale-bench,$(wildcard tools/bench/scale*.c) tools/examples/exchange.c)
