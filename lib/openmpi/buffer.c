// SPDX-License-Identifier: MIT
/* Data that is not contiguous travels packed, by Open MPI's datatype engine. */
#include "pml.h"

void buffer_pack(struct data from, void *to)
{
	struct iovec iov = { to, length_of(from) };
	size_t length = iov.iov_len;
	opal_convertor_t engine;
	uint32_t segments = 1;

	OBJ_CONSTRUCT(&engine, opal_convertor_t);
	opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor,
						 &from.type->super, from.count,
						 from.base, 0, &engine);
	opal_convertor_pack(&engine, &iov, &segments, &length);
	OBJ_DESTRUCT(&engine);
}

void buffer_unpack(struct data to, void *from, size_t length)
{
	struct iovec iov = { from, length };
	opal_convertor_t engine;
	uint32_t segments = 1;

	if (!length)
		return;
	OBJ_CONSTRUCT(&engine, opal_convertor_t);
	opal_convertor_copy_and_prepare_for_recv(ompi_mpi_local_convertor,
						 &to.type->super, to.count,
						 to.base, 0, &engine);
	opal_convertor_unpack(&engine, &iov, &segments, &length);
	OBJ_DESTRUCT(&engine);
}
