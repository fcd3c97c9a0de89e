// SPDX-License-Identifier: MIT
/* A second thread, which changes things while the module is reading them. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "world.h"

static struct {
	void (*move)(void);
	atomic_uintptr_t object;
	size_t word;
	uint32_t flips;
	int fd;
	unsigned long command;
} race;

/* 0 while there is no race. */
static unsigned int steps_left;
static atomic_bool racing;
static sem_t wanted, over;

static void *run_races(void *unused)
{
	for (;;) {
		require(!sem_wait(&wanted));
		racing = true;
		while (racing)
			race.move();
		sem_post(&over);
	}
	return NULL;
}

void start_racer(void)
{
	pthread_t thread;

	require(!sem_init(&wanted, 0, 0) && !sem_init(&over, 0, 0));
	require(!pthread_create(&thread, NULL, run_races, NULL));
}

static void begin_race(void (*move)(void))
{
	race.move = move;
	steps_left = 1 + pick(3);
	sem_post(&wanted);
	while (!racing)
		sched_yield();
}

void end_race(void)
{
	if (!racing)
		return;
	steps_left = 0;
	racing = false;
	require(!sem_wait(&over));
}

void age_race(void)
{
	if (steps_left && !--steps_left)
		end_race();
}

static void flip(void)
{
	atomic_uint *word = (atomic_uint *)race.object + race.word;

	/* An even number of times, so that the race leaves the word as it was. */
	for (int i = 0; i < 64; i++)
		*word ^= race.flips;
}

void race_on(void *object, size_t size, size_t hot)
{
	end_race();
	race.object = (uintptr_t)object;
	race.word = (one_in(2) ? pick(size) : hot) / sizeof(atomic_uint);
	race.flips = pick_edge() ?: UINT32_MAX;
	begin_race(flip);
}

void move_race(void *object)
{
	race.object = (uintptr_t)object;
}

static void call_again(void)
{
	struct tgw_enter enter = { .size = sizeof(enter),
				   .flags = TGW_ENTER_LANES | TGW_ENTER_HELP };

	call(race.fd, race.command,
	     race.command == TGW_IOC_ENTER ? &enter : NULL);
}

void act_race_call(void)
{
	struct player *player = pick_player();

	end_race();
	race.fd = player->raw.fd;
	/* The first writes its results into the submission ring. */
	race.command = transgresses(player, 2) ? TGW_IOC_DIRECT : TGW_IOC_ENTER;
	begin_race(call_again);
}
