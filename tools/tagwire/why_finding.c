// SPDX-License-Identifier: MIT
/* The list of findings, and their order. */
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "why.h"

struct finding *add_finding(struct inquiry *inquiry, enum cause cause,
			    const char *summary)
{
	struct finding *finding = allocate(1, sizeof(*finding));

	*finding = (struct finding){
		.cause = cause,
		.summary = summary,
		.details = json_array(),
		.number = inquiry->finding_count++,
		.next = inquiry->findings,
	};
	inquiry->findings = finding;
	return finding;
}

struct finding *find_finding(const struct inquiry *inquiry, enum cause cause,
			     const struct vertex *culprit)
{
	for_each_in(finding, inquiry->findings)
		if (finding->cause == cause && finding->culprits[0] == culprit)
			return finding;
	return NULL;
}

void blame(struct finding *finding, struct vertex *culprit)
{
	for_each_of(known, finding->culprits, finding->culprit_count)
		if (*known == culprit)
			return;
	finding->culprits = reallocate(finding->culprits,
				       finding->culprit_count + 1,
				       sizeof(culprit));
	finding->culprits[finding->culprit_count++] = culprit;
}

void advise(struct finding *finding, const char *format, ...)
{
	const char *advice;
	va_list args;

	va_start(args, format);
	advice = text_from(format, args);
	va_end(args);
	if (!finding->advice)
		finding->advice = advice;
	else if (!strstr(finding->advice, advice))
		finding->advice = text("%s %s", finding->advice, advice);
}

void add_detail(struct finding *finding, const char *sentence)
{
	json_array_append_new(finding->details,
			      json_string(capitalised(sentence)));
}

/* With these, the culprit's kernel does not answer either. */
static bool stops_every_wait(enum cause cause)
{
	return cause == CAUSE_LINK_DOWN || cause == CAUSE_GONE ||
	       cause == CAUSE_PAGE_FAULT;
}

static size_t count_held_up(struct inquiry *inquiry,
			    const struct finding *finding,
			    struct vertex **queue)
{
	size_t mark = ++inquiry->last_mark, count = 0;

	for_each_of(culprit, finding->culprits, finding->culprit_count) {
		(*culprit)->mark = mark;
		queue[count++] = *culprit;
	}
	for (size_t i = 0; i < count; i++) {
		bool all = i < finding->culprit_count &&
			   stops_every_wait(finding->cause);

		for_each_edge_to(edge, queue[i]) {
			struct vertex *waiter = edge->wait->owner;

			if ((all || edge->binding) && waiter->mark != mark &&
			    is_stuck(waiter)) {
				waiter->mark = mark;
				queue[count++] = waiter;
			}
		}
	}
	return count - finding->culprit_count;
}

static int likeliest_first(const void *a, const void *b)
{
	const struct finding *x = *(struct finding *const *)a,
			     *y = *(struct finding *const *)b;

	if (x->cause != y->cause)
		return x->cause < y->cause ? -1 : 1;
	if (x->held_up != y->held_up)
		return x->held_up > y->held_up ? -1 : 1;
	return x->number < y->number ? -1 : 1;
}

struct finding **rank_findings(struct inquiry *inquiry)
{
	struct finding **ranked =
		allocate(inquiry->finding_count, sizeof(*ranked));
	struct vertex **queue = allocate(inquiry->vertex_count, sizeof(*queue));

	for_each_in(finding, inquiry->findings) {
		finding->held_up = count_held_up(inquiry, finding, queue);
		ranked[finding->number] = finding;
	}
	free(queue);
	qsort(ranked, inquiry->finding_count, sizeof(*ranked), likeliest_first);
	return ranked;
}
