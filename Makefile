# make        build/perfidy and the files that it needs beside it
# make run    set up, build and run a one-minute campaign
# make test   set up, build and run the tests
# make lint   formatter, linters and type check

VERSION := 0.1.0
B ?= build

CFLAGS ?= -O2 -g
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -I. -Wall -Wextra -Werror -Wno-missing-field-initializers \
	-DPERFIDY_VERSION='"$(VERSION)"'
# GCC 12.2's peephole pass miscompiles "(a & b) ?: b". Clang does not know the flag.
SAFE_CODE := $(if $(findstring clang,$(shell $(CC) --version)),,-fno-peephole2)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LIBS := -ljansson -lpcre2-8 -larchive -lxxhash -ldw -lelf -lcapstone -lm

LIB_DIRS := harness/base harness/program harness/vm harness/oracle harness/oracle/* harness \
	triage triage/* fuzz fuzz/generator fuzz/campaign fuzz/report
LIB_SRC := $(wildcard $(LIB_DIRS:%=%/*.c))
CLI_SRC := $(wildcard cli/*.c)
GUEST_SRC := $(wildcard harness/guest/*.c)

# What perfidy looks for beside its own executable. The included files add to it.
RUNTIME := $(B)/perfidy-guest $(B)/corpus

.PHONY: all setup run test lint clean
.SECONDARY:
all:

include $(wildcard harness/vm/*.mk fuzz/*.mk triage/*.mk kernel/*.mk bench/*.mk scripts/*.mk)

all: $(B)/perfidy $(RUNTIME)

$(B)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(SAFE_CODE) $(CPPFLAGS) $(CFLAGS) -fPIC -MMD -MP -c $< -o $@

$(B)/libperfidy.a: $(LIB_SRC:%.c=$(B)/obj/%.o)
	@rm -f $@
	$(AR) qcs $@ $^

$(B)/perfidy: $(CLI_SRC:%.c=$(B)/obj/%.o) $(B)/libperfidy.a
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

$(B)/corpus:
	@mkdir -p $(@D)
	ln -sfn $(abspath corpus) $@

# The guest takes no user flags and no debug information: its bytes key the snapshot cache and
# decide every guest address, so they should depend on the source alone.
$(B)/guest/%.o: harness/guest/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(SAFE_CODE) -O2 -fno-pie -MMD -MP -c $< -o $@

$(B)/perfidy-guest: $(GUEST_SRC:harness/guest/%.c=$(B)/guest/%.o)
	$(CC) -static -no-pie -s $^ -lbpf -lelf -lz -o $@

setup:
	scripts/packages build
	$(MAKE) -j$$(nproc) all
	$(B)/perfidy fetch

# Exit status 1 means that the campaign found something, which is no failure of this target.
run: setup
	$(B)/perfidy fuzz -o campaign --time 60s $(ARGS) || [ $$? = 1 ]

include tests/tests.mk tests/fuzz/fuzzers.mk

lint:
	scripts/lint

clean:
	rm -rf $(filter-out $(B)/kernel,$(wildcard $(B)/*))

-include $(shell find $(B)/obj $(B)/san $(B)/guest -name '*.d' 2>/dev/null)
