// SPDX-License-Identifier: MIT
/* The libfabric provider's offer, its objects, and what they refuse. */
#include <sched.h>
#include <sys/mount.h>

#include "fabric/port.h"
#include "pair.h"

#define OBJECT_TEST(name) TEST_F_TIMEOUT(once, name, PAIR_TIMEOUT)
#define ACCESS_CAPS                                                 \
	(FI_RMA | FI_ATOMIC | FI_READ | FI_WRITE | FI_REMOTE_READ | \
	 FI_REMOTE_WRITE)

/* Returns what a search for the provider printed. libfabric starts only once. */
static const char *search_without_device(void)
{
	int output = memfd_create("output", 0), log = dup(STDERR_FILENO), err;
	static char text[64 * KIB];
	struct fi_info *info;

	require(!unshare(CLONE_NEWNS));
	require(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	require(!mount("none", "/dev", "tmpfs", 0, NULL));
	require(dup2(output, STDERR_FILENO) >= 0);
	err = fi_getinfo(API, NULL, NULL, 0, NULL, &info);
	require(dup2(log, STDERR_FILENO) >= 0);
	require_equal(-FI_ENODATA, err);
	require(pread(output, text, sizeof(text) - 1, 0) >= 0);
	return text;
}

OBJECT_TEST(absent_in_silence)
{
	require(!unsetenv("FI_LOG_LEVEL"));
	require_equal(0, strlen(search_without_device()));
}

OBJECT_TEST(absence_is_explained_as_a_warning)
{
	require(!setenv("FI_LOG_LEVEL", "warn", 1));
	require(strstr(search_without_device(), "modprobe tagwire"));
}

OBJECT_TEST(offer_follows_the_hints)
{
	const uint64_t all = FI_MSG | FI_TAGGED | FI_SEND | FI_RECV |
			     FI_DIRECTED_RECV | FI_SOURCE | FI_MULTI_RECV |
			     FI_LOCAL_COMM | FI_REMOTE_COMM | ACCESS_CAPS |
			     FI_RMA_EVENT | FI_FENCE | FI_TRIGGER;
	struct fi_info *hints = new_hints(), *info;

	require_equal(0, fi_getinfo(API, NULL, NULL, 0, NULL, &info));
	require(!info->next &&
		!strcmp(info->fabric_attr->prov_name, "tagwire"));
	require_equal(all, info->caps);
	require_equal(0, info->mode | info->domain_attr->mr_mode);
	require_equal(FI_THREAD_SAFE, info->domain_attr->threading);
	require_equal(FI_PROGRESS_AUTO, info->domain_attr->data_progress);
	require_equal(8, info->domain_attr->cq_data_size);
	fi_freeinfo(info);

	hints->caps = FI_TAGGED | FI_SEND;
	hints->mode = FI_CONTEXT;
	hints->domain_attr->mr_mode = FI_MR_LOCAL;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	require_equal(0, fi_getinfo(FI_VERSION(1, 5), NULL, NULL, 0, hints,
				    &info));
	require_equal(hints->caps | FI_LOCAL_COMM | FI_REMOTE_COMM, info->caps);
	require_equal(0, info->mode | info->domain_attr->mr_mode);
	require_equal(FI_THREAD_DOMAIN, info->domain_attr->threading);
	require_equal(FI_DELIVERY_COMPLETE, info->tx_attr->op_flags);
	fi_freeinfo(info);

	require_equal(0, fi_getinfo(API, "localhost", NULL, 0, hints, &info));
	require(!info->dest_addr);
	fi_freeinfo(info);
	fi_freeinfo(hints);
}

/* What Open MPI's btl and MPICH ask for, on top of messages. */
OBJECT_TEST(offer_suits_one_sided_mpi)
{
	const uint64_t order = FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR |
			       FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR |
			       FI_ORDER_ATOMIC_WAW;
	struct fi_info *hints = new_hints(), *info;

	hints->caps = FI_RMA | FI_ATOMIC;
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
				      FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->tx_attr->op_flags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
	hints->tx_attr->msg_order = order;
	require_equal(0, fi_getinfo(API, NULL, NULL, 0, hints, &info));
	require_equal(ACCESS_CAPS | FI_LOCAL_COMM | FI_REMOTE_COMM, info->caps);
	require_equal(0, info->domain_attr->mr_mode);
	require_equal(8, info->domain_attr->mr_key_size);
	require_equal(255, info->domain_attr->cntr_cnt);
	require_equal(order, info->tx_attr->msg_order & order);
	require_equal(16 * KIB, info->ep_attr->max_order_raw_size);
	require_equal(16 * KIB, info->ep_attr->max_order_war_size);
	require_equal(16 * KIB, info->ep_attr->max_order_waw_size);
	fi_freeinfo(info);
	fi_freeinfo(hints);
}

/* @change spoils the variable "hints". */
#define require_refused(change)                                              \
	({                                                                   \
		struct fi_info *hints = new_hints(), *info;                  \
		set_case(#change);                                           \
		(change);                                                    \
		require_equal(-FI_ENODATA,                                   \
			      fi_getinfo(API, NULL, NULL, 0, hints, &info)); \
		fi_freeinfo(hints);                                          \
	})

OBJECT_TEST(hints_beyond_the_offer_find_nothing)
{
	struct fi_info *found;

	/* CUDA's driver may be installed, but staging is never automatic. */
	require_refused((hints->caps = FI_TAGGED | FI_HMEM,
			 hints->domain_attr->data_progress = FI_PROGRESS_AUTO));
	require_refused(hints->caps = FI_TAGGED | FI_VARIABLE_MSG);
	require_refused(hints->addr_format = FI_SOCKADDR_IN);
	require_refused(hints->ep_attr->type = FI_EP_MSG);
	require_refused(hints->ep_attr->type = FI_EP_DGRAM);
	require_refused(hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT);
	require_refused(hints->tx_attr->inject_size = MIB);
	require_refused(hints->tx_attr->op_flags = FI_COMMIT_COMPLETE);
	require_refused(hints->tx_attr->msg_order = FI_ORDER_SAW);
	require_refused(hints->tx_attr->rma_iov_limit = 2);
	require_refused(hints->ep_attr->max_order_waw_size = MIB);
	require_refused(hints->domain_attr->mr_iov_limit = 2);
	require_refused(hints->domain_attr->cntr_cnt = 256);
	require_refused(hints->rx_attr->comp_order = FI_ORDER_STRICT);
	require_refused(hints->rx_attr->iov_limit = 65);
	require_refused(hints->domain_attr->cq_data_size = 9);
	require_refused(hints->domain_attr->name = strdup("other"));
	require_equal(-FI_ENODATA, fi_getinfo(FI_VERSION(1, 4), NULL, NULL, 0,
					      NULL, &found));
	require_equal(-FI_ENODATA,
		      fi_getinfo(API, "localhost", NULL, 0, NULL, &found));
}

static void check_text_form(struct port *port, struct tgw_address name)
{
	char text[TGW_ADDRESS_TEXT_SIZE];
	size_t size = sizeof(text);
	struct fi_info *info;

	fi_av_straddr(port->av, &name, text, &size);
	require_equal(strlen(text) + 1, size);
	require_equal(0, fi_getinfo(API, text, NULL, 0, NULL, &info));
	require(!memcmp(info->dest_addr, &name, sizeof(name)));
	fi_freeinfo(info);
	require_equal(1, fi_av_insertsvc(port->av, text, NULL, &port->peer, 0,
					 NULL));
}

static void check_vector(enum fi_av_type type)
{
	struct tgw_address names[3] = {}, found;
	size_t size = sizeof(found) - 1;
	fi_addr_t addresses[3];
	struct port a, b;
	int errors[3];

	open_port(&a, &(struct setup){ .av_type = type });
	open_port(&b, NULL);
	require_equal(-FI_ETOOSMALL, fi_getname(&a.ep->fid, &found, &size));
	require_equal(sizeof(found), size);
	names[0] = name_of(a.ep);
	names[2] = name_of(b.ep);
	require_equal(2, fi_av_insert(a.av, names, 3, addresses, FI_SYNC_ERR,
				      errors));
	require(!errors[0] && errors[1] == FI_EINVAL && !errors[2]);
	require(addresses[0] == 0 && addresses[1] == FI_ADDR_NOTAVAIL &&
		addresses[2] == 1);
	require_equal(0, fi_av_lookup(a.av, 1, &found, &size));
	require(!memcmp(&found, &names[2], sizeof(found)));

	require_equal(0, fi_av_remove(a.av, &addresses[2], 1, 0));
	require_equal(-FI_EINVAL, fi_av_remove(a.av, &addresses[2], 1, 0));
	require_equal(-FI_EINVAL, fi_av_lookup(a.av, 1, &found, &size));
	require_equal(-FI_EINVAL, fi_tinject(a.ep, NULL, 0, 1, 0));
	require_equal(-FI_EINVAL, fi_send(a.ep, NULL, 0, NULL, 1000, NULL));
	require_equal(-FI_EINVAL, fi_recv(a.ep, NULL, 0, NULL, 1, NULL));

	check_text_form(&a, names[2]);
	require_equal(1, a.peer);
	b.peer = insert(&b, names[0]);
	port_put(&a, 1, 10);
	port_take(&b, 1, 10);
	close_port(&a);
	close_port(&b);
}

OBJECT_TEST(address_vectors)
{
	check_vector(FI_AV_MAP);
	check_vector(FI_AV_TABLE);
}

OBJECT_TEST(offered_source_is_the_endpoint_itself)
{
	struct port port;

	open_port(&port, NULL);
	require_equal(1, fi_av_insert(port.av, port.info->src_addr, 1,
				      &port.peer, 0, NULL));
	port_put(&port, 1, 10);
	port_take(&port, 1, 10);
	close_port(&port);
}

OBJECT_TEST(objects_refuse_the_wrong_order)
{
	struct fid_mr *mr;
	struct port port;

	open_parts(&port, NULL);
	port.peer = insert(&port, name_of(port.ep));
	require_equal(-FI_EOPBADSTATE,
		      fi_recv(port.ep, NULL, 0, NULL, 0, NULL));
	require_equal(-FI_EOPBADSTATE, fi_inject(port.ep, NULL, 0, 0));
	require_equal(-FI_ENOAV, fi_enable(port.ep));
	require_equal(0, fi_ep_bind(port.ep, &port.av->fid, 0));
	require_equal(-FI_ENOCQ, fi_enable(port.ep));
	require_equal(0, fi_ep_bind(port.ep, &port.tx->fid, FI_SEND));
	require_equal(-FI_EINVAL, fi_ep_bind(port.ep, &port.tx->fid, FI_SEND));
	require_equal(0, fi_enable(port.ep));
	require_equal(-FI_EOPBADSTATE,
		      fi_ep_bind(port.ep, &port.rx->fid, FI_RECV));
	require_equal(-FI_ENOCQ, fi_recv(port.ep, NULL, 0, NULL, 0, NULL));
	port_put(&port, 1, 10);

	require_equal(-FI_EBUSY, fi_close(&port.tx->fid));
	require_equal(-FI_EBUSY, fi_close(&port.av->fid));
	require_equal(-FI_EBUSY, fi_close(&port.domain->fid));
	require_equal(-FI_EBUSY, fi_close(&port.fabric->fid));
	require_equal(0, fi_mr_reg(port.domain, &port, sizeof(port), FI_SEND, 0,
				   7, 0, &mr, NULL));
	require_equal(7, fi_mr_key(mr));
	require_equal(0, fi_close(&mr->fid));
	close_port(&port);
}

OBJECT_TEST(bad_posts_fail_and_leave_no_entry)
{
	static char bytes[PAGE];
	struct iovec iov[65] = { { bytes, sizeof(bytes) } };
	struct fi_msg_tagged msg = { .msg_iov = iov, .iov_count = 1 };
	struct port a, b;
	size_t limit;

	open_ports(&a, &b, NULL);
	limit = a.info->tx_attr->inject_size;
	require_equal(-FI_EMSGSIZE, fi_inject(a.ep, bytes, limit + 1, a.peer));
	require_equal(-FI_EMSGSIZE, fi_tsendmsg(a.ep, &msg, FI_INJECT));
	require_equal(-FI_EBADFLAGS, fi_tsendmsg(a.ep, &msg, FI_PEEK));
	require_equal(-FI_EBADFLAGS, fi_trecvmsg(a.ep, &msg, FI_DISCARD));
	require_equal(-FI_EBADFLAGS, fi_trecvmsg(a.ep, &msg, FI_MULTI_RECV));
	require_equal(-FI_EINVAL, fi_trecvmsg(a.ep, &msg, FI_PEEK | FI_CLAIM));
	msg.iov_count = a.info->tx_attr->iov_limit + 1;
	require_equal(-FI_EINVAL, fi_tsendmsg(a.ep, &msg, 0));
	require_equal(-FI_EINVAL, fi_trecvmsg(a.ep, &msg, 0));
	require_equal(-FI_ENOPROTOOPT,
		      fi_setopt(&a.ep->fid, FI_OPT_ENDPOINT,
				FI_OPT_BUFFERED_MIN, &limit, sizeof(limit)));
	require_equal(0, fi_cancel(&a.ep->fid, &msg));
	close_port(&a);
	close_port(&b);
}

OBJECT_TEST(source_is_ignored_unless_directed)
{
	struct port a, b;
	struct op *op = new_blank(1, 10);

	open_ports(&a, &b, &(struct setup){ .without_caps = FI_DIRECTED_RECV });
	require_equal(0, fi_trecv(b.ep, op->buffer, 10, NULL,
				  insert(&b, name_of(b.ep)), 1, 0, op));
	port_put(&a, 1, 10);
	port_received(&b, op, TAGGED_RECV, 1, 10);
	close_port(&a);
	close_port(&b);
}

static void check_keys(struct setup first, struct setup second, bool equal)
{
	struct port a, b;
	struct op *op;

	open_port(&a, &first);
	open_port(&b, &second);
	a.peer = insert(&a, name_of(b.ep));
	op = port_send(&a, 1, 10, FI_TRANSMIT_COMPLETE);
	if (equal)
		port_sent(&a, op, TAGGED_SEND);
	else
		port_failed(a.tx, op, FI_EKEYREJECTED);
	close_port(&a);
	close_port(&b);
}

OBJECT_TEST(auth_keys_are_job_keys)
{
	const struct setup none = {}, red = { .domain_key = "red" },
			   blue = { .endpoint_key = "blue" },
			   both = { .domain_key = "red",
				    .endpoint_key = "blue" };

	check_keys(red, red, true);
	check_keys(red, blue, false);
	check_keys(both, blue, true);
	check_keys(none, red, false);
	require(!setenv("TAGWIRE_JOB_KEY", "red", 1));
	check_keys(none, red, true);
	check_keys(none, blue, false);
}

OBJECT_TEST(event_queue_returns_what_was_written)
{
	struct fi_eq_attr attr = { .flags = FI_WRITE, .wait_obj = FI_WAIT_FD };
	struct fi_eq_entry in = { .data = 42 }, out;
	struct fid_eq *eq;
	struct port port;
	struct fid *fid;
	uint32_t type;

	open_port(&port, NULL);
	require_equal(0, fi_eq_open(port.fabric, &attr, &eq, NULL));
	fid = &eq->fid;
	require_equal(0, fi_trywait(port.fabric, &fid, 1));
	require_equal(sizeof(in),
		      fi_eq_write(eq, FI_NOTIFY, &in, sizeof(in), 0));
	require_equal(-FI_EAGAIN, fi_trywait(port.fabric, &fid, 1));
	require_equal(-FI_ETOOSMALL, fi_eq_read(eq, &type, &out, 1, 0));
	require_equal(sizeof(in),
		      fi_eq_read(eq, &type, &out, sizeof(out), FI_PEEK));
	require_equal(sizeof(in),
		      fi_eq_sread(eq, &type, &out, sizeof(out), -1, 0));
	require(type == FI_NOTIFY && out.data == 42);
	require_equal(-FI_EAGAIN,
		      fi_eq_sread(eq, &type, &out, sizeof(out), 1, 0));
	require_equal(0, fi_close(fid));
	close_port(&port);
}
