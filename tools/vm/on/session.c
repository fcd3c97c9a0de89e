// SPDX-License-Identifier: MIT
/* The agent's side of one command. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frame.h"
#include "session.h"

struct strings {
	char **at; /* ends with NULL */
	size_t count;
};

static struct strings args, env;
static char *cwd;
static struct frame frame;
static int conn;
/* Our ends of the command's standard input, output and error. */
static int streams[3];

static void append(struct strings *list, const char *string)
{
	list->at = reallocarray(list->at, list->count + 2, sizeof(char *));
	if (!list->at)
		err(1, "realloc");
	list->at[list->count++] = strdup(string);
	list->at[list->count] = NULL;
}

static bool read_request(void)
{
	while (frame_recv(conn, &frame)) {
		if (frame.type == FRAME_CWD)
			cwd = strdup(frame.data);
		else if (frame.type == FRAME_ENV)
			append(&env, frame.data);
		else if (frame.type == FRAME_ARG)
			append(&args, frame.data);
		else
			return frame.type == FRAME_RUN && cwd && args.count;
	}
	return false;
}

static _Noreturn void exec_command(const int *ends)
{
	for (int i = 0; i < 3; i++)
		dup2(ends[i], i);
	setsid();
	signal(SIGPIPE, SIG_DFL);
	if (chdir(cwd))
		err(126, "%s", cwd);
	environ = env.at;
	execvp(args.at[0], args.at);
	err(errno == ENOENT ? 127 : 126, "%s", args.at[0]);
}

static pid_t start_command(void)
{
	int ends[3], fds[2];
	pid_t pid;

	for (int i = 0; i < 3; i++) {
		if (pipe2(fds, O_CLOEXEC))
			err(1, "pipe");
		ends[i] = fds[i != STDIN_FILENO];
		streams[i] = fds[i == STDIN_FILENO];
	}
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid)
		exec_command(ends);
	for (int i = 0; i < 3; i++)
		close(ends[i]);
	return pid;
}

/* A thread, so that a command that does not read cannot hold up its output. */
static void *feed_input(void *unused)
{
	while (frame_recv(conn, &frame)) {
		if (frame.len)
			write_all(streams[STDIN_FILENO], frame.data, frame.len);
		else
			close(streams[STDIN_FILENO]);
	}
	return unused;
}

/* Pass on what the pipe holds now; false if that is nothing. */
static bool forward(int stream)
{
	int type = stream == STDOUT_FILENO ? FRAME_STDOUT : FRAME_STDERR;
	static char buf[FRAME_MAX];
	int left;

	if (ioctl(streams[stream], FIONREAD, &left) || !left)
		return false;
	while (left > 0) {
		ssize_t n = read(streams[stream], buf, sizeof(buf));

		if (n <= 0 || !frame_send(conn, type, buf, n))
			return false;
		left -= n;
	}
	return true;
}

/* Until the command exits: a background job of its may keep the pipes open. */
static void forward_output(pid_t pid)
{
	struct pollfd fds[] = {
		{ .fd = conn, .events = POLLRDHUP },
		{ .fd = streams[STDOUT_FILENO], .events = POLLIN },
		{ .fd = streams[STDERR_FILENO], .events = POLLIN },
		{ .fd = syscall(SYS_pidfd_open, pid, 0), .events = POLLIN },
	};

	if (fds[3].fd < 0)
		err(1, "pidfd_open");
	while (!fds[3].revents) {
		if (poll(fds, 4, -1) < 0)
			err(1, "poll");
		if (fds[0].revents) {
			/* The client is gone. setsid() may not have run yet. */
			kill(pid, SIGKILL);
			kill(-pid, SIGKILL);
			return;
		}
		for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++)
			if (fds[i].revents && !forward(i))
				fds[i].fd = -1;
	}
	forward(STDOUT_FILENO);
	forward(STDERR_FILENO);
}

void session_run(int fd)
{
	unsigned char code;
	pthread_t input;
	int status;
	pid_t pid;

	conn = fd;
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	if (!frame_send(conn, FRAME_READY, "", 0) || !read_request())
		exit(1);

	pid = start_command();
	if (pthread_create(&input, NULL, feed_input, NULL))
		errx(1, "cannot start a thread");
	forward_output(pid);
	if (waitpid(pid, &status, 0) < 0)
		err(1, "waitpid");
	code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	frame_send(conn, FRAME_EXIT, &code, 1);

	/* Closing with input unread would reset the connection and lose EXIT. */
	pthread_join(input, NULL);
	exit(0);
}
