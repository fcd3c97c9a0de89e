# SPDX-License-Identifier: MIT

$(call mpi_program,bin/mpi-bench,tools/bench/mpi.c)
