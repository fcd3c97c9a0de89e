// SPDX-License-Identifier: MIT
/*
 * Promise 3: death is an event. The follower spawns the victims, so that it can
 * outlive them and look at what they left on their host.
 */
#include <sched.h>
#include <sys/socket.h>

#include "pair.h"

#define LAST_WORDS 12

enum tag {
	TAG_UNANSWERED = LAST_WORDS,
	TAG_BUFFERED,
	TAG_LONG,
};

enum ending {
	END_KILL,
	END_EXIT,
	END_EXEC,
	END_CLOSE,
	ENDINGS
};

static const char *const ending_names[] = { "kill", "exit", "exec", "close" };

/* What a victim leaves running reads [1] until the follower closes [0]. */
static int lifeline[2];

static void linger(void)
{
	char byte;

	require_equal(0, read(lifeline[1], &byte, 1));
}

/* A child keeps the descriptor open, so its last close cannot be the news. */
static void end(struct side *self, enum ending ending)
{
	pid_t holder;

	close(lifeline[0]);
	holder = fork();
	require(holder >= 0);
	if (!holder) {
		linger();
		_exit(0);
	}
	require_equal(1, write(lifeline[1], "", 1));
	if (ending == END_KILL) {
		raise(SIGKILL);
	} else if (ending == END_EXEC) {
		require(dup2(lifeline[1], STDIN_FILENO) >= 0);
		execlp("cat", "cat", NULL);
		die("cannot run cat (%m)");
	} else if (ending == END_CLOSE) {
		close_side(self);
		linger();
	}
}

static void speak_and_die(struct side *self, int ending)
{
	uint8_t word[SHORT_LENGTH];

	meet(self, NULL);
	start_send(self, TAG_LONG, LONG_LENGTH, 0);
	await_arrival(self, TAG_LONG);
	barrier(self);
	put(self, TAG_BUFFERED, self->limits.buffered_max);
	for (int tag = 0; tag < LAST_WORDS; tag++) {
		fill(word, sizeof(word), tag);
		require_equal(0,
			      tgw_inject(self->ep, self->peer, tgw_tag64(tag),
					 0, word, sizeof(word), 0));
	}
	end(self, ending);
}

static void outlive_victim(struct side *self, enum ending ending)
{
	pid_t victim;
	char byte;

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline));
	victim = spawn(self, speak_and_die, ending);
	close(lifeline[1]);
	require_equal(1, read(lifeline[0], &byte, 1));
	barrier(self);
	close(lifeline[0]);
	require_equal(ending == END_KILL ? 128 + SIGKILL : 0, reap(victim));
}

static void wait_for_the_death(struct side *self)
{
	struct op *ops[TGW_SLOTS + 5];
	int count = 0;

	ops[count++] = start_send(self, TAG_UNANSWERED, SHORT_LENGTH, TGW_SYNC);
	ops[count++] = start_send(self, TAG_LONG, LONG_LENGTH, 0);
	ops[count] = new_blank(0, 0);
	require_equal(0, tgw_post_flush(self->ep, self->peer,
					&ops[count]->request, ops[count]));
	for (count++; count < ARRAY_SIZE(ops); count++)
		ops[count] = start_recv(self, TAG_UNANSWERED, 8);
	barrier(self);
	while (count--)
		finish_with(self, ops[count], -ECONNRESET);
}

static void use_up_the_dead_peer(struct side *self)
{
	struct tgw_completion done;

	take(self, TAG_BUFFERED, self->limits.buffered_max);
	for (int tag = LAST_WORDS - 1; tag > 0; tag--)
		take(self, tag, SHORT_LENGTH);
	finish_with(self, start_recv(self, TAG_LONG, LONG_LENGTH), -ECONNRESET);
	for_each_path(path) {
		finish_with(self, start_recv(self, 1, path_lengths[path]),
			    -ECONNRESET);
		finish_with(self, start_send(self, 1, path_lengths[path], 0),
			    -ECONNRESET);
	}
	require_equal(-ECONNRESET, probe_now(self, 1));
	require_equal(0, tgw_poll(self->ep, &done, 1));

	post_send(self, 1, NULL, 0, NULL);
	done = next_completion(self);
	require_equal(TGW_OP_SEND, done.op);
	require_equal(-ECONNRESET, done.status);
}

static void survive(struct side *self)
{
	struct op *from_anyone, *first_word;

	meet(self, NULL);
	from_anyone =
		start_masked(self, TGW_PEER_ANY, TAG_UNANSWERED, UINT64_MAX, 8);
	first_word = start_recv(self, 0, SHORT_LENGTH);
	wait_for_the_death(self);
	finish_recv(self, first_word, 0, SHORT_LENGTH);
	take_loss(self, -ECONNRESET);
	use_up_the_dead_peer(self);

	self->peer = add_side(self, self);
	put(self, TAG_UNANSWERED, 8);
	finish_recv(self, from_anyone, TAG_UNANSWERED, 8);
	close_side(self);
	barrier(self);
}

PAIR_TEST(promise_3_death_fails_what_waits_and_spares_what_was_delivered)
{
	for (int ending = 0; ending < ENDINGS; ending++) {
		set_case("%s", ending_names[ending]);
		if (self->leader)
			survive(self);
		else
			outlive_victim(self, ending);
	}
}

static void die_unheard(struct side *self, int unused)
{
	meet_cold(self, NULL);
	barrier(self);
	nap(MOMENT);
}

PAIR_TEST(promise_3_a_directed_receive_alone_watches_its_peer)
{
	struct op *recv;
	int status;

	if (!self->leader) {
		require_equal(0, reap(spawn(self, die_unheard, 0)));
		return;
	}
	meet_cold(self, NULL);
	recv = start_recv(self, 1, 8);
	barrier(self);
	status = await_request(self, &recv->request);
	/* Wire-up may come too late to find the peer alive. */
	require(status == -ECONNRESET || status == -ECONNREFUSED);
	take_loss(self, status);
	free(recv);
}

/* Some wait for wire-up and some for credits, and all were accepted. */
PAIR_TEST(promise_3_accepted_messages_outlive_a_close)
{
	const struct tgw_options few = { .held_messages = 64 };
	const int count = 300;

	meet_cold(self, &few);
	if (self->leader) {
		for (int tag = 0; tag < count; tag++)
			start_send(self, tag, path_lengths[tag % 20 == 0], 0);
		close_side(self);
	}
	barrier(self);
	if (self->leader)
		return;
	for (int tag = 0; tag < count; tag++)
		take(self, tag, path_lengths[tag % 20 == 0]);
	finish_with(self, start_recv(self, 0, 0), -ECONNRESET);
}

PAIR_TEST(close_pages_in_what_it_still_has_to_send)
{
	struct tgw_completion got;
	char bytes[BUFFERED_LENGTH];

	meet_cold(self, NULL);
	for (int tag = 0; tag < 4 && self->leader; tag++)
		require_equal(0, tgw_post_send(self->ep, self->peer,
					       tgw_tag64(tag), 0,
					       map_fresh(BUFFERED_LENGTH),
					       BUFFERED_LENGTH, TGW_MORE, NULL,
					       NULL));
	if (self->leader) {
		close_side(self);
		barrier(self);
		return;
	}
	barrier(self);
	for (int tag = 0; tag < 4; tag++) {
		await_arrival(self, tag);
		require_equal(0, tgw_recv64(self->ep, self->peer, tag, bytes,
					    sizeof(bytes), &got));
		require_equal(sizeof(bytes), got.received);
	}
	take_loss(self, -ECONNRESET);
}

PAIR_TEST(buffer_is_left_alone_after_a_close)
{
	const size_t length = 8 * MIB;
	uint8_t *buffer = map_fresh(length);
	struct tgw_request request;
	int status;

	meet(self, NULL);
	memset(buffer, self->leader, length);
	barrier(self);
	if (self->leader) {
		status = send_from(self, 1, buffer, length);
		require(!status || status == -ECONNRESET);
		return;
	}
	post_recv(self, 1, buffer, length, &request);
	while (!__atomic_load_n(buffer, __ATOMIC_RELAXED))
		sched_yield();
	close_side(self);
	for (size_t left = length; left; left -= PAGE)
		memset(buffer + left - PAGE, BLANK, PAGE);
	nap(MOMENT);
	verify_blank(buffer, length);
}

static uint64_t open_endpoints(void)
{
	return read_number("/sys/module/tagwire/refcnt", "");
}

static uint64_t pinned_pages(void)
{
	require_equal(0, write_file("/proc/sys/vm/stat_refresh", "1"));
	return read_number("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_number("/proc/vmstat", "nr_foll_pin_released");
}

/* Both sides stream long messages both ways, until the follower is killed. */
static void stream_until_death(struct side *self, int rounds)
{
	const size_t length = MIB / 2;
	void *out = map_fresh(length), *in = map_fresh(length);
	struct tgw_request send, recv;
	int sent = 0, received = 0;

	meet(self, NULL);
	require(rounds || has_worker(getpid()));
	while (!sent && !received) {
		post_recv(self, 1, in, length, &recv);
		post_send(self, 1, out, length, &send);
		if (!self->leader && !rounds--)
			raise(SIGKILL);
		sent = await_request(self, &send);
		received = await_request(self, &recv);
	}
	require(!sent || sent == -ECONNRESET);
	require(!received || received == -ECONNRESET);
}

PAIR_TEST(promise_3_death_in_mid_transfer_leaves_nothing_behind)
{
	uint64_t endpoints = open_endpoints(), pins = pinned_pages();

	barrier(self);
	for (int rounds = 0; rounds < 3; rounds++) {
		pid_t child = spawn(self, stream_until_death, rounds);

		require_equal(self->leader ? 0 : 128 + SIGKILL, reap(child));
		eventually(!has_worker(child));
		barrier(self);
	}
	eventually(open_endpoints() <= endpoints);
	eventually(pinned_pages() <= pins);
}
