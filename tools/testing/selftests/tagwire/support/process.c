// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process.h"

static atomic_int listener = -1;
static atomic_ulong syscall_count;

pid_t spawn(struct side *self, void (*body)(struct side *self, int variant),
	    int variant)
{
	pid_t child = fork();

	require(child >= 0);
	if (child)
		return child;
	require(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	body(self, variant);
	_exit(0);
}

void await_stop(pid_t child)
{
	int status;

	require(waitpid(child, &status, WUNTRACED) == child);
	require(WIFSTOPPED(status));
}

int reap(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static bool has_state(pid_t task, const char *state)
{
	char path[32], text[512];

	snprintf(path, sizeof(path), "/proc/%d/stat", task);
	require_equal(0, read_file(path, text, sizeof(text)));
	return strstr(text, state);
}

bool is_blocked(pid_t task)
{
	return has_state(task, ") D ");
}

void await_sleep(pid_t task)
{
	eventually(has_state(task, ") S "));
}

bool has_worker(pid_t owner)
{
	char wanted[32], name[64];
	bool found = false;
	glob_t tasks;

	snprintf(wanted, sizeof(wanted), "tagwire/%d\n", owner);
	require(!glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &tasks));
	for (int i = 0; i < tasks.gl_pathc && !found; i++)
		found = !read_file(tasks.gl_pathv[i], name, sizeof(name)) &&
			!strcmp(name, wanted);
	globfree(&tasks);
	return found;
}

void join_cgroup(const char *path, size_t limit)
{
	char file[128], text[32];

	require_equal(0, write_file("/sys/fs/cgroup/cgroup.subtree_control",
				    "+memory"));
	require(!mkdir(path, 0755) || errno == EEXIST);
	snprintf(file, sizeof(file), "%s/memory.max", path);
	snprintf(text, sizeof(text), "%zu", limit);
	require_equal(0, write_file(file, text));
	snprintf(file, sizeof(file), "%s/cgroup.procs", path);
	require_equal(0, write_file(file, "0"));
}

void become(uid_t user)
{
	require(!setgroups(0, NULL) && !setgid(user) && !setuid(user));
}

static void *count_and_allow(void *unused)
{
	eventually(listener >= 0);
	for (;;) {
		struct seccomp_notif call = {};
		struct seccomp_notif_resp answer = {
			.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE,
		};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		syscall_count++;
		answer.id = call.id;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
	}
	return NULL;
}

void count_syscalls(void)
{
	/* Whether reading the clock is a call depends on the clock source. */
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter),
				      filter };
	pthread_t counter;

	require(!pthread_create(&counter, NULL, count_and_allow, NULL));
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			   SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
	require(listener >= 0);
	getppid();
	require_equal(1, syscalls());
}

uint64_t syscalls(void)
{
	return syscall_count;
}

int stall(void *pages, size_t length)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = {
		.range = { (uintptr_t)pages, length },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);

	require(fd >= 0);
	require(!ioctl(fd, UFFDIO_API, &api));
	require(!ioctl(fd, UFFDIO_REGISTER, &range));
	return fd;
}

void await_stall(int stall)
{
	struct pollfd fault = { .fd = stall, .events = POLLIN };

	require_equal(1, poll(&fault, 1, PATIENCE / MILLISECOND));
	require_equal(POLLIN, fault.revents);
}

void end_stall(int stall)
{
	require(!close(stall));
}
