// SPDX-License-Identifier: GPL-2.0-only
#include "service.h"

static void stream_init(struct tgw_stream *stream, struct tgw_peer *peer,
			u8 class)
{
	*stream = (struct tgw_stream){ .peer = peer, .class = class };
	INIT_LIST_HEAD(&stream->out.all);
	INIT_LIST_HEAD(&stream->out.backlog);
	INIT_LIST_HEAD(&stream->out.unanswered);
	INIT_LIST_HEAD(&stream->in.queue);
	INIT_LIST_HEAD(&stream->in.sources);
	tgw_chore_init(&stream->in.chore, tgw_service_resume);
}

struct tgw_stream *tgw_stream_of(struct tgw_peer *peer, u8 class)
{
	if (!peer->streams) {
		peer->streams =
			tgw_core_alloc(peer->core,
				       TGW_STREAMS * sizeof(*peer->streams));
		stream_init(&peer->streams[0], peer, TGW_CLASS_ACTIVE);
		stream_init(&peer->streams[1], peer, TGW_CLASS_ACCESS);
	}
	return &peer->streams[class == TGW_CLASS_ACCESS];
}
