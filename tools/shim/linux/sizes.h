/* SPDX-License-Identifier: MIT */
#ifndef TGW_SHIM_SIZES_H
#define TGW_SHIM_SIZES_H

#define SZ_1K 1024
#define SZ_4K 4096
#define SZ_16K 16384
#define SZ_32K 32768
#define SZ_64K 65536
#define SZ_256K 262144
#define SZ_512K 524288
#define SZ_1M 1048576
#define SZ_2M 2097152
#define SZ_4M 4194304
#define SZ_8M 8388608
#define SZ_16M 16777216
#define SZ_32M 33554432

#endif /* TGW_SHIM_SIZES_H */
