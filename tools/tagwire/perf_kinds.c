// SPDX-License-Identifier: MIT
#include "perf_kinds.h"

const struct perf_kind *const perf_kinds[PERF_KINDS] = {
	&perf_pingpong,	 &perf_tagged_stream,
	&perf_put,	 &perf_put_stream,
	&perf_get,	 &perf_get_stream,
	&perf_fetch_add, &perf_fetch_add_stream,
	&perf_active,	 &perf_active_stream,
};
