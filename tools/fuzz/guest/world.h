/* SPDX-License-Identifier: MIT */
/*
 * What an input acts on: a few endpoints without the library, called players, on
 * two hosts. The hosts are network namespaces of the fuzzer's own, which reach
 * each other and nothing else. Each input starts with no player open.
 */
#ifndef FUZZ_WORLD_H
#define FUZZ_WORLD_H

#include "input.h"
#include "support/raw.h"

#define PLAYERS 3
/* The one on the far host. */
#define FAR (PLAYERS - 1)
/* A player's partners are all of those, and an honest endpoint. */
#define WITNESS PLAYERS
#define PARTNERS (PLAYERS + 1)
#define WITNESS_REGION_SIZE 2048
#define HANDLES 4
#define DUMMIES 2

struct lane {
	struct tgw_lane *shared;
	uint64_t tail;
};

struct player {
	struct raw raw;
	/* Our own copies, since the racer changes the mapped ones. */
	uint32_t sq_tail, cq_head;
	uint64_t slots_used, slot_order;
	uint32_t peers[PARTNERS];
	struct lane lanes[PARTNERS];
	uint64_t claims[HANDLES], dmabufs[HANDLES];
	unsigned int claim_count;
	/* For netlink; 0 until it is needed. */
	uint64_t id;
	/* It may break the rules of its mapping, and then anything may be there. */
	bool lawless, scribbled;
	/* It talks across the link, which is slow and out of KCOV's sight. */
	bool travels;
	/* It seldom takes its completions. */
	bool lazy;
	/* One of the other players is dead to it. */
	bool bereft;
};

struct tally {
	uint64_t completions, successes;
};

/* world.c */
void build_world(void);
/* Ends and checks what an input has left. */
void reset_world(void);
struct tgw_address witness_address(void);
/* Opens the device on the far host if @far, and sets it up. */
int open_endpoint(bool far, struct tgw_setup *setup);

/* player.c */
extern struct player players[PLAYERS];
extern struct tally tally;
/* Opens it if need be, and soon replaces one that can do little but fail. */
struct player *pick_player(void);
/* Whether @player breaks a rule now, as a lawless one does once in @count. */
bool transgresses(struct player *player, unsigned int count);
unsigned int pick_partner(const struct player *player);
/* The number of @partner, which is added if need be. */
uint32_t peer_of(struct player *player, unsigned int partner);
uint32_t pick_peer(struct player *player);
int enter(struct player *player, uint32_t flags);
void reap_completions(struct player *player);
/* Expects one completion with this opcode and the cookie returned. */
uint64_t expect(struct player *player, uint8_t opcode, bool quiet);
uint64_t pick_cookie(void);
/* The next step that picks it opens its successor. */
void retire_player(struct player *player);
void close_players(void);

/* memory.c */
void map_arena(void);
/* Checks what must not have changed, and mends the rest. */
void reset_arena(void);
/* Gives @player a region with key 0, and a dma-buf. */
void furnish_memory(struct player *player);
/* Peers may write the region with key 0, and only read that with key 1. */
void furnish_witness(struct side *witness);
uint64_t pick_length(void);
uint64_t pick_address(struct player *player);
void *pick_output(size_t size);
/* Maps an object of @player's where no mistaken address is likely to hit it. */
void *map_far_off(const struct player *player, unsigned int index,
		  uint64_t offset, size_t length);
void act_remap(void);
void act_dmabuf(void);

/* racer.c */
void start_racer(void);
/*
 * Has a second thread rewrite a word of @object for some steps, most often that
 * at @hot.
 */
void race_on(void *object, size_t size, size_t hot);
/* Turns it to the same word of another object. */
void move_race(void *object);
void age_race(void);
void end_race(void);
void act_race_call(void);

/* rings.c */
struct tgw_key pick_key(uint32_t peer);
struct tgw_key pick_mask(void);
uint64_t pick_region_key(void);
uint32_t pick_counter(void);
void act_send(void);
void act_recv(void);
void act_claimed(void);
void act_active(void);
void act_access(void);
void act_flush(void);
void act_slot(void);
void act_lane(void);
void act_commit(void);
void act_scribble(void);

/* calls.c */
/* An ioctl on @argument, which starts with its size. Any of it may be spoilt. */
int fuzzy_call(struct player *player, unsigned long command, void *argument,
	       uint32_t size);
void act_enter(void);
void act_reap(void);
void act_probe(void);
void act_cancel(void);
void act_region(void);
void act_counter(void);
void act_handlers(void);
void act_peer(void);
void act_stray_call(void);
void act_map(void);
void act_close(void);

/* netlink.c */
void open_netlink(void);
/* On the host that the thread is in. */
void add_rail(const char *interface);
void reset_netlink(void);
void act_dump(void);
void act_read_on(void);
void act_rail_add(void);
void act_rail_del(void);
void act_key(void);
void act_ping(void);
void act_stray_request(void);

#endif /* FUZZ_WORLD_H */
