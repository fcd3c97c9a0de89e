# SPDX-License-Identifier: MIT

$(call program,bin/tagwire-hello,tools/examples/hello.c)
$(call program,bin/tagwire-sort,$(addprefix tools/examples/,sort.c text.c exchange.c))
$(call program,bin/tagwire-broadcast,$(addprefix tools/examples/,broadcast.c exchange.c))
$(call mpi_program,bin/mpi-heat,tools/examples/heat.c)
