/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TGW_VERSION_H
#define TGW_VERSION_H

/* The release. The Makefile reads it from here, for everything else. */
#define TGW_VERSION "0.1.0"

#endif /* TGW_VERSION_H */
