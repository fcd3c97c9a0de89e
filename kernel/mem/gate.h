/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The CPU's way into one dma-buf, shared by all operations of all endpoints.
 *
 * An exporter that is not coherent discards the CPU's view of the whole buffer
 * when an access begins, and writes it back when one ends. So accesses must not
 * nest, and nobody may copy during either call. Nor can operations take turns,
 * since one may wait for another. They share one access instead, which is ended
 * and begun anew whenever one of them comes or goes.
 */
#ifndef TGW_MEM_GATE_H
#define TGW_MEM_GATE_H

#include <linux/types.h>

struct dma_buf;
struct tgw_buffer;
struct tgw_gate;

/* The caller holds @buf until it has put the gate. NULL if memory is short. */
struct tgw_gate *tgw_gate_get(struct dma_buf *buf);
void tgw_gate_put(struct tgw_gate *gate);

/*
 * These two run in the worker of @buffer's space, and may wait for the exporter.
 * Entering again only reopens the gate. Leaving fails if what @buffer has written
 * may be lost.
 */
int tgw_gate_enter(struct tgw_buffer *buffer, bool write);
int tgw_gate_leave(struct tgw_buffer *buffer);

/*
 * Around each copy by a buffer that has entered. Never waits: if it returns
 * false, the buffer has to enter again.
 */
bool tgw_gate_try_hold(struct tgw_gate *gate, bool write);
void tgw_gate_unhold(struct tgw_gate *gate);

#endif /* TGW_MEM_GATE_H */
