/* SPDX-License-Identifier: MIT */
/* Processes, and what the kernel tells about them without asking tagwire. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include "side.h"

/* Two ordinary users. */
#define ALICE 61001
#define BOB 61002

/*
 * Runs @body in a child that stands in for @self on the control channel, so
 * that a side can watch one of its processes stop or die.
 */
pid_t spawn(struct side *self, void (*body)(struct side *self, int variant),
	    int variant);
void await_stop(pid_t child);
/* Waits for its end, and returns the status as a shell would. */
int reap(pid_t child);
/* Waits until the process or thread sleeps. */
void await_sleep(pid_t task);
/* Whether it is in a sleep that no ordinary signal ends. */
bool is_blocked(pid_t task);

/* Whether @owner has an endpoint's worker, which is the last of it to go. */
bool has_worker(pid_t owner);

/* Moves this process to the cgroup at @path, which gets @limit bytes of memory. */
void join_cgroup(const char *path, size_t limit);

/* Gives up root for good. */
void become(uid_t user);

/* From now on, counts the calling thread's system calls with seccomp. */
void count_syscalls(void);
uint64_t syscalls(void);

/* A userfaultfd: whoever touches the pages sleeps until end_stall(). */
int stall(void *pages, size_t length);
/* Waits until somebody does. */
void await_stall(int stall);
/* The pages become ordinary untouched memory. */
void end_stall(int stall);

#endif /* SUPPORT_PROCESS_H */
