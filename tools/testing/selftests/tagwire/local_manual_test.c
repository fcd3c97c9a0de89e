// SPDX-License-Identifier: MIT
/*
 * The C examples of the manual, as they are printed. Each test supplies what its
 * example leaves to the reader, and checks what the page says of it.
 */
#include <kselftest_harness.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <tagwire.h>

#include "support/dmabuf.h"
#include "support/process.h"

#define TAG 7
#define ID_LOOKUP 1
#define ID_ANSWER 2
#define READ_WRITE (TGW_REGION_READ | TGW_REGION_WRITE)

/* The example's endpoint, and another. Each has a number for the other. */
static struct tgw_endpoint *ep, *other;
static uint32_t peer, back;
static struct tgw_address address;
static struct tgw_completion done[16];
static pthread_t thread;

static void open_endpoints(void)
{
	require_equal(0, tgw_open(NULL, &ep));
	require_equal(0, tgw_open(NULL, &other));
	require_equal(0, tgw_address(other, &address));
	require_equal(0, tgw_peer_add(ep, &address, &peer));
	require_equal(0, tgw_address(ep, &address));
	require_equal(0, tgw_peer_add(other, &address, &back));
}

static int watch_descriptor(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	require(!epoll_ctl(epoll, EPOLL_CTL_ADD, tgw_fd(ep), &event));
	return epoll;
}

static void meanwhile(void *(*work)(void *unused))
{
	require_equal(0, pthread_create(&thread, NULL, work, NULL));
}

static void *send_hello(void *unused)
{
	static const struct tgw_address none;
	struct tgw_endpoint *ep;

	eventually(memcmp(&address, &none, sizeof(none)));
	await_sleep(getpid());
#include "examples/sender.inc"
	return NULL;
}

TEST(first_program)
{
	struct tgw_completion got = {};
	char text[8] = "";

	meanwhile(send_hello);
#include "examples/receiver.inc"
	EXPECT_STREQ("hello", text);
	EXPECT_EQ(5, got.received);
}

static void *send_to_sleeper(void *unused)
{
	await_sleep(getpid());
	require_equal(0, tgw_send64(other, back, TAG, "late", 5));
	return NULL;
}

static void expect_message(struct tgw_request *request, char *text)
{
	require_equal(0, tgw_post_recv(ep, peer, tgw_tag64(TAG), TGW_MASK_EXACT,
				       text, 5, 0, request, text));
	meanwhile(send_to_sleeper);
}

/* The first event loop has no end of its own. */
static jmp_buf way_out;
static bool has_way_out;

static void handle(const struct tgw_completion *completions, int n)
{
	for (int i = 0; i < n; i++)
		require_equal(0, completions[i].status);
	if (has_way_out)
		longjmp(way_out, 1);
}

static void loop_for_ever(void)
{
	int epoll = watch_descriptor(), count = 1, n;
	struct epoll_event events[1];

#include "examples/event-loop.inc"
}

TEST(event_loop)
{
	static struct tgw_request request;
	static char text[5];

	open_endpoints();
	expect_message(&request, text);
	has_way_out = true;
	if (!setjmp(way_out))
		loop_for_ever();
	EXPECT_STREQ("late", done[0].context);
}

TEST(counter_loop)
{
	struct epoll_event events[1];
	struct tgw_request request;
	int epoll, count = 1, n;
	uint64_t wanted = 1;
	uint32_t counter;
	char text[5];

	open_endpoints();
	epoll = watch_descriptor();
	require_equal(0, tgw_counter_open(ep, &counter));
	require_equal(0, tgw_counter_bind(ep, counter, TGW_COUNT_RECV));
	expect_message(&request, text);
#include "examples/counter-loop.inc"
	EXPECT_EQ(1, tgw_counter_value(ep, counter));
}

TEST(relay)
{
	char block[8] = "", passed_on[8] = "";
	size_t length = sizeof(block);
	struct tgw_request request;
	uint32_t counter, next;
	uint64_t key, next_key;

	open_endpoints();
	next = peer;
	require_equal(0, tgw_register(ep, block, length, READ_WRITE, &key));
	require_equal(0, tgw_register(other, passed_on, length, READ_WRITE,
				      &next_key));
#include "examples/relay.inc"
	EXPECT_EQ(-EINPROGRESS, tgw_test(ep, &request));
	EXPECT_EQ(0, tgw_put(other, tgw_at(back, key, 0), 0, "relayed", 8, 0));
	EXPECT_EQ(0, tgw_wait(ep, &request, soon()));
	EXPECT_STREQ("relayed", passed_on);
}

/* The endpoint is its own peer, and two tickets have gone already. */
TEST(tickets)
{
	uint64_t table[4] = { 2 }, one = 1, row = 77, ticket, key;
	size_t size = sizeof(table);

	open_endpoints();
	require_equal(0, tgw_peer_add(ep, &address, &peer));
#include "examples/tickets.inc"
	EXPECT_EQ(3, table[0]);
	EXPECT_EQ(77, table[3]);
}

/* The region outlives both the descriptor and the attachment. */
TEST(attach)
{
	size_t size = PAGE;
	int fd = export_store(size, 0).fd;
	char text[8] = "";
	uint64_t key;

	open_endpoints();
	require_equal(0, tgw_send64(other, back, 7, "device", 7));
#include "examples/attach.inc"
	EXPECT_EQ(0, tgw_get(other, tgw_at(back, key, 64), text, 7, 0));
	EXPECT_STREQ("device", text);
}

static unsigned int asked, answers, postponed;

#include "examples/pending-answer.top.inc"

static void answer_later(struct tgw_endpoint *ep, uint32_t to, uint64_t header,
			 uint64_t value)
{
	struct answer *answer = malloc(sizeof(*answer));

	*answer =
		(struct answer){ .peer = to, .header = header, .value = value };
#include "examples/pending-answer.inc"
	__atomic_add_fetch(&postponed, 1, __ATOMIC_RELAXED);
}

static uint64_t find(const uint64_t *table, const uint8_t *index, size_t length)
{
	require_equal(1, length);
	return table[*index];
}

#include "examples/lookup.top.inc"

static void on_answer(struct tgw_endpoint *ep, const struct tgw_active *message,
		      void *unused)
{
	require_equal(answers++, message->header);
	require_equal(10 + message->header % 2, *(uint64_t *)message->bytes);
}

/* It lets the answers pile up, until one has had to wait. */
static void *look_up(void *unused)
{
	uint64_t give_up = soon();

	await_sleep(getpid());
	while (!__atomic_load_n(&postponed, __ATOMIC_RELAXED)) {
		uint8_t index = asked % 2;

		require(now() < give_up);
		if (!tgw_post_active(other, back, ID_LOOKUP, asked, &index, 1,
				     0, NULL, NULL))
			asked++;
	}
	while (answers < asked)
		require_equal(0, tgw_wait_any(other, soon()));
	require_equal(0, tgw_wake(ep));
	return NULL;
}

TEST(lookups)
{
	uint64_t table[] = { 10, 11 };

	open_endpoints();
	require_equal(0, tgw_set_handler(other, ID_ANSWER, on_answer, NULL));
	meanwhile(look_up);
#include "examples/lookup.inc"
	pthread_join(thread, NULL);
	EXPECT_EQ(asked, answers);
}

TEST_HARNESS_MAIN
