/* SPDX-License-Identifier: MIT */
/*
 * Active messages that check themselves. Those from one sender to one receiver
 * are numbered. The header holds the number and the length, and chooses the
 * bytes, so the handler notices any that is lost, repeated, late or changed.
 */
#ifndef SUPPORT_ACTIVE_H
#define SUPPORT_ACTIVE_H

#include "message.h"

#define CHECKED_ID 5

/* The three ways to post. */
enum post_form {
	FORM_PLAIN,
	FORM_PACKED,
	FORM_VECTOR,
	FORMS
};

/* The handler of CHECKED_ID. A test's own may call it too. */
tgw_handler_fn check_active;
/* Both sides: meet(), with that handler set and the numbers starting at 0. */
void meet_active(struct side *self, const struct tgw_options *options);
/* A child stands in for meet_active() and one barrier, and is then killed. */
void meet_active_and_die(struct side *self);

/* How many have gone to @self->peer, and how many from it have been checked. */
uint64_t actives_sent(const struct side *self);
uint64_t actives_handled(const struct side *self);
void await_handled(struct side *self, uint64_t count);
/* The same, but it sleeps in poll(2). */
void await_handled_in_poll(struct side *self, uint64_t count);

/* The next message for @self->peer. Its tag is its header. */
struct op *new_active(const struct side *self, size_t length);
/* Returns what the post does. Only a success uses up the number. */
int try_active(struct side *self, struct op *op, enum post_form form,
	       unsigned int flags);
/* Both of those, again and again while the post gives -EAGAIN. */
struct op *start_active(struct side *self, size_t length, enum post_form form);
/* Waits for @op, checks it and frees it. */
void finish_active(struct side *self, struct op *op);
/* Start and finish. */
void send_active(struct side *self, size_t length);

/* Posts the next message unsignalled, from @buffer, which it fills. */
int try_quiet_active(struct side *self, void *buffer, size_t length);
/* Posts such messages until a peer that does not poll has no room for more. */
void use_up_credits(struct side *self, size_t length);

#endif /* SUPPORT_ACTIVE_H */
