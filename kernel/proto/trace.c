// SPDX-License-Identifier: GPL-2.0-only
#include "proto/message.h"
#include "proto/op.h"

#define CREATE_TRACE_POINTS
#include "proto/trace.h"
