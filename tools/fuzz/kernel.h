/* SPDX-License-Identifier: MIT */
/*
 * Comes ahead of each of the module's sources in a fuzzer: what they need beyond
 * tools/shim. There is one thread, so atomics are plain, and a lock only checks that
 * it is not taken twice. Time passes when the fuzzer says so.
 */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <string.h>

#include "input.h"

/* Of an allocation's flags, only one matters. */
#define gfp_t int
#define __GFP_NOFAIL 1
#define __GFP_DIRECT_RECLAIM 0
#define __GFP_HIGH 0
#define __GFP_NORETRY 0
#define __GFP_NOWARN 0
#define GFP_KERNEL 0
#define GFP_KERNEL_ACCOUNT 0
#define shim_alloc(size, gfp) ((gfp) ? malloc(size) : fuzz_alloc(size, false))
#define shim_calloc(count, size, gfp) \
	((gfp) ? calloc(count, size) : fuzz_alloc((count) * (size), true))

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/list.h>
#include <linux/sched.h>
#include <linux/slab.h>

/* Numbers, on a little-endian CPU. */
#define U8_MAX 0xff
#define U16_MAX 0xffff
#define U32_MAX 0xffffffffU
#define cpu_to_le16(value) ((u16)(value))
#define cpu_to_le32(value) ((u32)(value))
#define cpu_to_le64(value) ((u64)(value))
#define le16_to_cpu cpu_to_le16
#define le32_to_cpu cpu_to_le32
#define le64_to_cpu cpu_to_le64
#define lower_32_bits(value) ((u32)(value))
#define upper_32_bits(value) ((u32)((value) >> 32))
#define rol64 __builtin_rotateleft64
#define min(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})
#define max(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})
#define min3(a, b, c) min(c, min(a, b))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define clamp(value, low, high) min(max(value, low), high)
#define clamp_t(type, value, low, high) \
	clamp((type)(value), (type)(low), (type)(high))
#define ALIGN_DOWN(value, unit) ((value) / (unit) * (unit))
#define ALIGN(value, unit) ALIGN_DOWN(-1 + (unit) + (value), unit)
#define IS_ALIGNED(value, unit) (!((value) % (unit)))
#define DIV_ROUND_UP(value, unit) (ALIGN(value, unit) / (unit))
#define check_add_overflow __builtin_add_overflow
#define __ffs __builtin_ctzl
#define swap(a, b) ((b) = __atomic_exchange_n(&(a), b, 0))
#define array_index_nospec(index, ...) (index)
#define ARRAY_SIZE COUNT_OF
#define struct_size(pointer, member, count) \
	offsetof(typeof(*(pointer)), member[count])

#define __aligned(bytes) __attribute__((aligned(bytes)))
#define __init
#define __read_mostly
#define fallthrough __attribute__((__fallthrough__))
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define ERR_PTR(error) ((void *)(long)(error))
#define PTR_ERR(pointer) ((long)(pointer))
#define IS_ERR(pointer) ((unsigned long)(pointer) > -4096UL)
#define IS_ERR_OR_NULL(pointer) (!(pointer) || IS_ERR(pointer))
#define ERR_CAST(pointer) ((void *)(pointer))

/* Nothing is printed, and parameters keep their defaults. */
#define pr_info_ratelimited(...) ((void)0)
#define module_param(...)
#define module_param_named(...)
#define module_param_cb(name, ops, ...) const void *parameter_##name = ops
#define MODULE_PARM_DESC(...)
#define param_set_uint_minmax(...) 0
#define param_get_uint NULL
struct kernel_param;
struct kernel_param_ops {
	void *set, *get;
};

/* Nor is anything traced. */
#define TP_PROTO(...) (__VA_ARGS__)
#define TRACE_EVENT(name, parameters, ...)         \
	static inline void trace_##name parameters \
	{                                          \
	}
#define DEFINE_EVENT(class, name, parameters, ...) \
	TRACE_EVENT(name, parameters, class)
#define DECLARE_EVENT_CLASS(...)
#define TRACE_DEFINE_ENUM(...)

/* Atomics and locks. */
#define READ_ONCE(variable) (variable)
#define WRITE_ONCE(variable, value) ((variable) = (value))
/* With one thread, this needs no barrier. */
#define smp_load_acquire(pointer) (*(pointer))
/* Likewise. */
#define smp_store_release(pointer, value) (*(pointer) = (value))
/* Likewise. */
#define smp_store_mb WRITE_ONCE
/* Likewise. */
#define smp_mb() ((void)0)
#define barrier_data(...) ((void)0)
#define cmpxchg __sync_val_compare_and_swap
#define atomic64_t s64
#define atomic64_read_acquire(atomic) (*(s64 *)(atomic))
#define atomic64_xchg(atomic, value) \
	__atomic_exchange_n((s64 *)(atomic), value, 0)
#define atomic64_cmpxchg(atomic, old, new) cmpxchg((s64 *)(atomic), old, new)
#define atomic64_fetch_add(value, atomic) \
	__atomic_fetch_add((s64 *)(atomic), value, 0)
#define atomic64_inc_return atomic_inc
#define atomic_long_t s64
#define atomic_long_read atomic64_read_acquire
#define atomic_long_add atomic_long_add_return
#define atomic_long_add_return(value, atomic) \
	__atomic_add_fetch(atomic, value, 0)
#define atomic_t int
#define atomic_read(atomic) (*(int *)(atomic))
#define atomic_read_acquire atomic_read
#define atomic_xchg(atomic, value) \
	__atomic_exchange_n((int *)(atomic), value, 0)
#define atomic_cmpxchg(atomic, old, new) cmpxchg((int *)(atomic), old, new)
#define atomic_fetch_add(value, atomic) \
	__atomic_fetch_add((int *)(atomic), value, 0)
#define atomic_inc(atomic) (++*(atomic))
#define atomic_dec(atomic) (require(*(atomic) > 0), --*(atomic))
#define atomic_inc_return atomic_inc
#define atomic_dec_return_release atomic_dec
#define atomic_dec_and_test(atomic) (!atomic_dec(atomic))
#define refcount_t int
#define refcount_set(count, value) (*(count) = (value))
#define refcount_inc(count) (require(*(count) > 0), ++*(count))
#define refcount_dec_and_test atomic_dec_and_test
#define wake_up_var(...) ((void)0)
#define wait_var_event(variable, condition) require((variable) && (condition))
#define __rcu
#define rcu_read_lock() ((void)0)
#define rcu_read_unlock() ((void)0)
#define rcu_dereference READ_ONCE
#define rcu_assign_pointer WRITE_ONCE
#define kfree_rcu(memory, ...) free(memory)

struct completion {
	bool done;
};

#define init_completion(completion) ((completion)->done = false)
#define complete(completion) ((completion)->done = true)

struct kref {
	int count;
};

#define kref_init(ref) ((ref)->count = 1)
#define kref_get(ref) refcount_inc(&(ref)->count)
#define kref_get_unless_zero(ref) ((ref)->count && kref_get(ref))
#define kref_put(ref, release) \
	(atomic_dec(&(ref)->count) ? (void)0 : release(ref))

struct mutex {
	bool held;
};

#define DEFINE_MUTEX(name) struct mutex name
#define mutex_init(lock) ((lock)->held = false)
#define mutex_destroy(lock) require(!(lock)->held)
#define mutex_lock(lock) (require(!(lock)->held), (lock)->held = true)
#define mutex_trylock(lock) (!(lock)->held && mutex_lock(lock))
#define mutex_lock_killable(lock) (!mutex_lock(lock))
#define mutex_unlock(lock) (require((lock)->held), (lock)->held = false)
#define lockdep_assert_held(lock) require((lock)->held)
#define spinlock_t struct mutex
#define spin_lock_init mutex_init
#define spin_lock mutex_lock
#define spin_unlock mutex_unlock
#define rwlock_t struct mutex
#define read_lock mutex_lock
#define read_unlock mutex_unlock
#define write_lock mutex_lock
#define write_unlock mutex_unlock
#define spin_lock_bh mutex_lock
#define spin_unlock_bh mutex_unlock
#define spin_lock_irq mutex_lock
#define spin_unlock_irq mutex_unlock
#define spin_lock_irqsave(lock, flags) ((flags) = mutex_lock(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)(flags), mutex_unlock(lock))

/* Time and work; see kernel.c. */
#define HZ 1000
#define MSEC_PER_SEC 1000
#define USEC_PER_MSEC 1000L
#define USEC_PER_SEC 1000000L
#define NSEC_PER_USEC 1000L
#define NSEC_PER_MSEC 1000000L
#define usleep_range(...) require(false)
#define msecs_to_jiffies(ms) (ms)
#define time_after(a, b) ((long)((b) - (a)) < 0)
#define time_before(a, b) time_after(b, a)
#define ktime_t s64
#define ktime_get() ((s64)jiffies * 1000)
#define ktime_us_delta(later, earlier) ((later) - (earlier))
extern unsigned long jiffies;

struct work_struct {
	struct list_head node;
	void (*run)(struct work_struct *work);
	unsigned long due;
};

struct delayed_work {
	struct work_struct work;
};

struct workqueue_struct;
bool queue_after(struct workqueue_struct *any, struct work_struct *work,
		 unsigned long delay);
/* Runs all that comes due while so much time passes. */
void pass_time(unsigned long ms);
/* Starts the time and the random numbers afresh. No work may be queued. */
void kernel_reset(void);

#define INIT_WORK(item, function) \
	(INIT_LIST_HEAD(&(item)->node), (item)->run = (function))
#define INIT_DELAYED_WORK(item, function) INIT_WORK(&(item)->work, function)
#define delayed_work_pending(item) (!list_empty(&(item)->work.node))
#define queue_work(queue, item) queue_after(queue, item, 0)
#define queue_delayed_work(queue, item, delay) \
	queue_after(queue, &(item)->work, delay)
#define cancel_work(item) list_del_init(&(item)->node)
#define cancel_delayed_work_sync(item) cancel_work(&(item)->work)
#define mod_delayed_work(queue, item, delay) \
	(cancel_work(&(item)->work), queue_delayed_work(queue, item, delay))

#define kthread_work work_struct
#define kthread_init_work INIT_WORK

enum hrtimer_restart {
	HRTIMER_NORESTART,
	HRTIMER_RESTART
};

/* Any delay is a millisecond. */
struct hrtimer {
	struct work_struct work;
	enum hrtimer_restart (*tick)(struct hrtimer *timer);
};

void run_timer(struct work_struct *work);

#define hrtimer_setup(timer, function, ...) \
	(INIT_WORK(&(timer)->work, run_timer), (timer)->tick = (function))
#define hrtimer_start(timer, ...) queue_delayed_work(NULL, timer, 1)
#define hrtimer_forward_now(...) ((void)0)
#define hrtimer_cancel cancel_delayed_work_sync

#define timer_list work_struct
#define timer_setup(timer, function, ...) INIT_WORK(timer, function)
#define timer_pending(timer) (!list_empty(&(timer)->node))
#define mod_timer(timer, due) queue_after(NULL, timer, -jiffies + (due))
#define timer_delete_sync cancel_work

u32 get_random_u32(void);
#define get_random_u64 get_random_u32
#define get_random_bytes(bytes, length) \
	pattern_fill(bytes, length, get_random_u32(), 0)
#define crypto_memneq memcmp
#define memzero_explicit(bytes, length) memset(bytes, 0, length)

/* A page is its own bytes. */
#define PAGE_SHIFT 12
#define PAGE_SIZE BIT(PAGE_SHIFT)
#define offset_in_page(position) ((position) % PAGE_SIZE)
#define memcpy_to_page(page, offset, from, length) \
	memcpy((char *)(page) + (offset), from, length)
#define memcpy_from_page(to, page, offset, length) \
	memcpy(to, (char *)(page) + (offset), length)
#define dma_addr_t u64
struct page;

#define PROT_SOCK 1024
#define ipv6_addr_equal(a, b) (!memcmp(a, b, sizeof(struct in6_addr)))
#define ipv6_addr_hash(ip) ((ip)->s6_addr[15])
#define ipv6_prefix_equal(a, b, bits) (!memcmp(a, b, (bits) / 8))

/* Only named by what is compiled here. */
struct netlink_ext_ack;
struct device;

struct file {
	void *private_data;
};

struct iosys_map {
	bool is_iomem;
};

#define iosys_map_is_set(...) false
#define GENMASK_ULL(high, low) (BIT_ULL((high) + 1) - BIT_ULL(low))
#define wait_queue_head_t int
#define EMPTY_STRUCT(name) \
	struct name {      \
	}
EMPTY_STRUCT(mmu_notifier);
EMPTY_STRUCT(rcu_head);
EMPTY_STRUCT(wait_queue_entry);

/* There is one process, in no namespace or cgroup, and it gets no signals. */
struct net;
#define get_pid(...) NULL
#define put_pid(...) ((void)0)
#define get_net(...) NULL
#define put_net(...) ((void)0)
#define set_active_memcg(memcg) ((void)0, (void *)(memcg))
#define fatal_signal_pending(...) false
#define current NULL
#define wake_up_process(task) ((void)(task))
#define IS_ENABLED(...) true /* KASAN, and the test hooks */

#include "containers.h"

#endif /* FUZZ_KERNEL_H */
