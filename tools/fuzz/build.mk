# SPDX-License-Identifier: MIT
#
# The native fuzzers, in $(O)/fuzz. Only "make fuzzers" builds them, as they need clang.

FUZZ_CC := clang
FUZZ_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# As in the kernel: pointers may alias, signed numbers wrap, and lists point at heads.
FUZZ_CFLAGS := -O1 -g -fno-omit-frame-pointer -D_GNU_SOURCE -fsanitize=fuzzer-no-link \
	$(FUZZ_SANITIZERS) -fno-sanitize=object-size -fno-strict-aliasing \
	-fno-sanitize-coverage=stack-depth -Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers
fuzz_objects = $(patsubst %.c,$(O)/fuzz/obj/%.o,$1)

# $(call fuzzer,NAME,SOURCES). With much address randomisation, a PIE collides with ASan.
fuzzer = $(eval $(call fuzzer_rules,$1,tools/fuzz/input.c $(wildcard tools/fuzz/$1*.c) $2))

define fuzzer_rules
FUZZERS += $1
$(O)/fuzz/$1: $(call fuzz_objects,$2)
	$$(call show,LD,$$@)
	$$(Q)$$(FUZZ_CC) -no-pie -fsanitize=fuzzer $$(FUZZ_SANITIZERS) -o $$@ $$^
-include $(patsubst %.o,%.d,$(call fuzz_objects,$2))
endef

FUZZ_KERNEL := tools/fuzz/kernel.c tools/fuzz/containers.c
$(call fuzzer,match,kernel/proto/match.c)
$(call fuzzer,ud,$(patsubst %,kernel/transport/ud_%.c,flow pace receiver sender))
$(call fuzzer,link,$(FUZZ_KERNEL) $(patsubst %,kernel/link/%.c,\
	attend caller greeter hello path receive scout send sink source state table timers))
$(call fuzzer,frames,$(FUZZ_KERNEL) $(filter-out %/trace.c,$(wildcard kernel/proto/*.c)) \
	$(patsubst %,kernel/%.c,limits mem/atomic endpoint/complete endpoint/counters endpoint/sqe))
$(call fuzzer,lane,$(wildcard lib/*.c))

.PHONY: fuzzers fuzz
fuzzers: $(addprefix $(O)/fuzz/,$(FUZZERS))

fuzz:
	@tools/fuzz/run $(if $(SECONDS),--seconds $(SECONDS)) $(if $(SEED),--seed $(SEED)) $(F)

# kernel.h comes first and has all that the module needs from these, so they are empty.
FUZZ_BLANKS := $(patsubst %,$(O)/fuzz/blank/%.h,crypto/algapi trace/define_trace \
	$(addprefix net/,ipv6 net_namespace sock) \
	$(addprefix linux/,atomic bitmap cache compiler completion delay dma-buf gfp hashtable \
		highmem hrtimer iosys-map kref kthread llist math minmax mm mmu_notifier \
		moduleparam mutex nospec notifier nsproxy overflow poll random rbtree refcount \
		rhashtable rhashtable-types sched/mm sched/signal spinlock string time64 timer \
		tracepoint wait wait_bit workqueue xarray))

$(FUZZ_BLANKS):
	@mkdir -p $(@D) && touch $@

FUZZ_OWN_CFLAGS = -include tools/fuzz/kernel.h -Itools/shim -I$(O)/fuzz/blank \
	-iquote kernel -fwrapv
$(O)/fuzz/obj/tools/fuzz/input.o: FUZZ_OWN_CFLAGS = -fno-sanitize=fuzzer-no-link
$(O)/fuzz/obj/tools/fuzz/containers.o: FUZZ_OWN_CFLAGS += -fno-sanitize=fuzzer-no-link
$(O)/fuzz/obj/tools/fuzz/lane_module.o: FUZZ_OWN_CFLAGS =
# The library calls lane_module.c before each load, and in place of the system.
$(O)/fuzz/obj/lib/%.o: FUZZ_OWN_CFLAGS = -fsanitize-coverage=trace-loads
$(O)/fuzz/obj/tools/fuzz/lane.o: FUZZ_OWN_CFLAGS = -fsanitize-coverage=trace-loads
FUZZ_RENAMES := $(foreach name,clock_gettime close getrusage ioctl mmap64 munmap open64 sched_yield,\
	--redefine-sym $(name)=fake_$(name:%64=%))

$(O)/fuzz/obj/%.o: %.c tools/fuzz/build.mk | $(FUZZ_BLANKS)
	$(call show,CC,$<)
	$(Q)$(FUZZ_CC) $(BASE_CFLAGS) $(FUZZ_CFLAGS) $(FUZZ_OWN_CFLAGS) -MMD -MP -c -o $@ $<
	$(Q)$(if $(filter lib/%,$<),llvm-objcopy-14 $(FUZZ_RENAMES) $@)
