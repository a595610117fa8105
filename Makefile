# make        build/perfidy and the files that it needs beside it
# make run    set up, build and run a one-minute campaign
# make test   set up, build and run the tests
# make lint   formatter, linters and type check

VERSION := 0.1.0
B ?= build

# pkg-config's names for the libraries of the host code.
LIBRARIES := jansson libpcre2-8 libarchive libxxhash libdw libelf capstone
PKG_CONFIG ?= pkg-config
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) -lm

CFLAGS ?= -O2 -g
# A new compiler's warnings must not stop a user's build. "make test" sets this to -Werror.
WERROR ?=
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -I. $(LIBRARY_CFLAGS) -Wall -Wextra $(WERROR) \
	-Wno-missing-field-initializers -DPERFIDY_VERSION='"$(VERSION)"'
# GCC 12.2's peephole pass miscompiles "(a & b) ?: b". Clang does not know the flag.
SAFE_CODE := $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),,-fno-peephole2)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Every C file in these trees, at any depth, but for the folders that make programs of their own.
sources = $(sort $(shell find $1 -name '*.c'))
LIB_SRC := $(filter-out harness/guest/% harness/vm/plugin/% fuzz/engines/%, \
	$(call sources,harness triage fuzz))
CLI_SRC := $(call sources,cli)
GUEST_SRC := $(call sources,harness/guest) \
	$(addprefix harness/program/,field.c ops.c state.c target.c wire.c)

# What perfidy looks for beside its own executable. The included files add to it.
RUNTIME := $(B)/perfidy-guest $(B)/corpus

.PHONY: all libraries setup run test lint clean
.SECONDARY:
all:

include $(wildcard harness/vm/*.mk fuzz/*.mk triage/*.mk kernel/*.mk bench/*.mk scripts/*.mk)

all: $(B)/perfidy $(RUNTIME)

libraries:
	@$(PKG_CONFIG) --exists --print-errors --short-errors $(LIBRARIES) || { \
		echo 'Libraries are missing: "scripts/packages build" installs or lists them.' >&2; \
		exit 1; }

$(B)/obj/%.o: %.c | libraries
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
# decide every guest address, so they should depend on the source alone. It links only the C library.
$(B)/guest/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(SAFE_CODE) -O2 -fno-pie -MMD -MP -c $< -o $@

$(B)/perfidy-guest: $(GUEST_SRC:%.c=$(B)/guest/%.o)
	$(CC) -static -no-pie -s -Wl,--build-id=sha1 $^ -o $@

setup:
	scripts/packages build
	$(MAKE) -j$$(nproc) all
	$(if $(findstring --kernel,$(ARGS)),,$(B)/perfidy fetch $(KERNELS))

# Exit status 1 means that the campaign found something, which is no failure of this target.
run: setup
	$(B)/perfidy fuzz -o campaign --time 60s $(ARGS) || [ $$? = 1 ]

include tests/tests.mk tests/fuzz/fuzzers.mk

lint:
	scripts/lint

clean:
	rm -rf $(filter-out $(B)/kernel,$(wildcard $(B)/*))

-include $(shell find $(B)/obj $(B)/san $(B)/guest -name '*.d' 2>/dev/null)
