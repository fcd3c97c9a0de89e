/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The test exporter's interface, shared with the selftests. One open file is one
 * buffer. pread() and pwrite() on it stand for the work of a device.
 */
#ifndef TGW_TESTS_EXPORTER_H
#define TGW_TESTS_EXPORTER_H

#include <linux/const.h>
#include <linux/ioctl.h>
#include <linux/types.h>

#define EXPORTER_PATH "/dev/tagwire_exporter"

/* It has no CPU mapping. */
#define EXPORTER_NO_CPU _BITUL(0)
/* Its CPU mapping is I/O memory. */
#define EXPORTER_IOMEM _BITUL(1)
/* It could move, and so must be pinned while it is mapped. */
#define EXPORTER_MOVABLE _BITUL(2)
#define EXPORTER_READ_ONLY _BITUL(3)
#define EXPORTER_FAIL_BEGIN _BITUL(4)
#define EXPORTER_FAIL_END _BITUL(5)
/* It offers a CPU mapping, and then refuses it. */
#define EXPORTER_FAIL_MAP _BITUL(6)

struct exporter_create {
	__u32 size;
	__u32 flags;
};

/* @faults counts breaches of the dma-buf rules. */
struct exporter_state {
	__u32 begun;
	__u32 ended;
	__u32 faults;
	__u32 released;
};

/* Returns the dma-buf's descriptor. */
#define EXPORTER_CREATE _IOW('x', 0, struct exporter_create)
#define EXPORTER_STATE _IOR('x', 1, struct exporter_state)
/* Adds the fence of a device that writes if the argument is not 0, or else reads. */
#define EXPORTER_FENCE _IO('x', 2)
#define EXPORTER_SIGNAL _IO('x', 3)

#endif /* TGW_TESTS_EXPORTER_H */
