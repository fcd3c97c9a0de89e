// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "support/link.h"
#include "support/message.h"
#include "world.h"

/* No player can send this. */
#define WITNESS_TAG 0x717e55
/* It remembers each player, which slows the dumps down. */
#define WITNESS_LIFE 32

/* clang-format off */
const struct action actions[] = {
	/*					rings netlink */
	{ "send",	   act_send,	      { 36,  8 } },
	{ "recv",	   act_recv,	      { 24,  6 } },
	{ "claimed",	   act_claimed,	      {  6,  0 } },
	{ "active",	   act_active,	      { 10,  1 } },
	{ "access",	   act_access,	      { 36,  3 } },
	{ "flush",	   act_flush,	      {  5,  1 } },
	{ "slot",	   act_slot,	      { 12,  3 } },
	{ "lane",	   act_lane,	      { 16,  3 } },
	{ "commit",	   act_commit,	      {  6,  0 } },
	{ "scribble",	   act_scribble,      {  4,  3 } },
	{ "enter",	   act_enter,	      { 16,  1 } },
	{ "reap",	   act_reap,	      {  2,  0 } },
	{ "probe",	   act_probe,	      {  8,  1 } },
	{ "cancel",	   act_cancel,	      {  4,  0 } },
	{ "region",	   act_region,	      { 12,  1 } },
	{ "counter",	   act_counter,	      { 12,  1 } },
	{ "handlers",	   act_handlers,      {  4,  1 } },
	{ "peer",	   act_peer,	      {  3,  0 } },
	{ "dmabuf",	   act_dmabuf,	      {  4,  0 } },
	{ "remap",	   act_remap,	      {  2,  0 } },
	{ "map",	   act_map,	      {  1,  0 } },
	{ "stray_call",	   act_stray_call,    {  3,  0 } },
	{ "race_call",	   act_race_call,     {  1,  1 } },
	{ "close",	   act_close,	      {  1,  1 } },
	{ "dump",	   act_dump,	      {  1, 24 } },
	{ "read_on",	   act_read_on,	      {  0,  4 } },
	{ "rail_add",	   act_rail_add,      {  0, 10 } },
	{ "rail_del",	   act_rail_del,      {  0,  4 } },
	{ "key",	   act_key,	      {  0,  3 } },
	{ "ping",	   act_ping,	      {  0,  2 } },
	{ "stray_request", act_stray_request, {  0,  8 } },
	{}
};

/* clang-format on */

static int near_host, far_host;
/* Players may talk to the first. That must not disturb the two. */
static struct side witness, confidant;

static int make_host(void)
{
	int host;

	require(!unshare(CLONE_NEWNET));
	host = open("/proc/thread-self/ns/net", O_RDONLY);
	require(host >= 0);
	return host;
}

static void move_to(int host)
{
	require(!setns(host, CLONE_NEWNET));
}

static void make_hosts(void)
{
	far_host = make_host();
	near_host = make_host();
	shell("exec ip -batch - <<END\n"
	      "link set lo up\n"
	      "link add wire up type veth peer name wire netns /proc/self/fd/%d\n"
	      "address add 10.78.0.1/30 dev wire\n"
	      "link add dummy0 up type dummy\n"
	      "address add 10.78.1.1/24 dev dummy0\n"
	      "address add fd78::1/64 dev dummy0 nodad\n"
	      "link add dummy1 up type dummy\n"
	      "address add fd78:1::1/64 dev dummy1 nodad\n"
	      "END",
	      far_host);
	add_rail("wire");
	move_to(far_host);
	shell("exec ip -batch - <<END\n"
	      "link set wire up\n"
	      "address add 10.78.0.2/30 dev wire\n"
	      "END");
	add_rail("wire");
	move_to(near_host);
}

static void open_witness(void)
{
	meet_both(&witness, &confidant, WAY_LANES, NULL);
	furnish_witness(&witness);
}

void build_world(void)
{
	make_hosts();
	map_arena();
	open_netlink();
	start_racer();
	open_witness();
}

int open_endpoint(bool far, struct tgw_setup *setup)
{
	int fd = open_device();

	if (far)
		move_to(far_host);
	require_equal(0, call(fd, TGW_IOC_SETUP, setup));
	if (far)
		move_to(near_host);
	return fd;
}

struct tgw_address witness_address(void)
{
	struct tgw_address address;

	require_equal(0, tgw_address(witness.ep, &address));
	return address;
}

static void discard_all(unsigned int class_flag)
{
	struct tgw_message message;

	while (!tgw_probe(witness.ep, TGW_PEER_ANY, tgw_tag64(0), TGW_MASK_ANY,
			  TGW_CLAIM | class_flag, 0, &message))
		tgw_discard(witness.ep, message.claim);
}

static void check_witness(void)
{
	static unsigned int turn;
	struct tgw_completion event;

	transfer(&confidant, &witness, WITNESS_TAG,
		 path_lengths[turn++ % PATHS]);
	discard_all(0);
	discard_all(TGW_UNTAGGED);
	while (tgw_poll(witness.ep, &event, 1) > 0)
		require(event.peer != witness.peer);
	if (turn % WITNESS_LIFE)
		return;
	close_side(&witness);
	close_side(&confidant);
	open_witness();
}

void reset_world(void)
{
	end_race();
	close_players();
	reset_netlink();
	reset_arena();
	check_witness();
}
