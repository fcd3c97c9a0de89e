/* SPDX-License-Identifier: MIT */
#ifndef ON_SESSION_H
#define ON_SESSION_H

/* Run one client's command, then end the calling process. */
_Noreturn void session_run(int fd);

#endif
