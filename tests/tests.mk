# Tests link a sanitized copy of the host code, and find the sanitized command beside themselves.
# tests/unit needs no guest; tests/guest boots the real one. All run from the top of the tree.

TEST_SRC := $(wildcard tests/unit/*_test.c tests/guest/*_test.c)
TESTS := $(patsubst %.c,$(B)/san/%,$(notdir $(TEST_SRC)))
SUPPORT_OBJ := $(patsubst %.c,$(B)/san/obj/%.o,$(wildcard tests/support/*.c))
SAN_RUNTIME := $(B)/san/perfidy $(RUNTIME:$(B)/%=$(B)/san/%)

$(B)/san/obj/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) -Werror $(SAFE_CODE) $(SANITIZE) -MMD -MP -c $< -o $@

$(B)/san/libperfidy.a: $(LIB_SRC:%.c=$(B)/san/obj/%.o)
	@rm -f $@
	$(AR) qcs $@ $^

$(B)/san/libsupport.a: $(SUPPORT_OBJ)
	@rm -f $@
	$(AR) qcs $@ $^

$(B)/san/perfidy: $(CLI_SRC:%.c=$(B)/san/obj/%.o) $(B)/san/libperfidy.a
	$(CC) $(SANITIZE) $^ $(LIBS) -o $@

$(patsubst $(B)/%,$(B)/san/%,$(filter-out $(WORKERS),$(RUNTIME))): $(B)/san/%: | $(B)/%
	@mkdir -p $(@D)
	ln -sfn ../$* $@

CMOCKA = $(shell $(PKG_CONFIG) --libs cmocka)
TEST_LIBS := $(B)/san/libsupport.a $(B)/san/libperfidy.a

$(B)/san/%_test: $(B)/san/obj/tests/unit/%_test.o $(TEST_LIBS) | $(SAN_RUNTIME)
	$(CC) $(SANITIZE) $^ $(LIBS) $(CMOCKA) -o $@

$(B)/san/%_test: $(B)/san/obj/tests/guest/%_test.o $(TEST_LIBS) | $(SAN_RUNTIME)
	$(CC) $(SANITIZE) $^ $(LIBS) $(CMOCKA) -o $@

.PHONY: check check-mutate check-fix
check: $(TESTS:%=%.run) check-mutate check-fix

check-fix:
	tests/fix

check-mutate:
	MAKEFLAGS= tests/mutate

# "make build/san/NAME_test.run" runs one test program.
$(B)/san/%_test.run: $(B)/san/%_test
	$<

test: export WERROR := -Werror
# A series stands for its newest kernel. Tests that need one particular defect name a point release.
test: KERNELS := 6.12 6.12.122 6.1 6.18.15 7.3
test: setup
	scripts/packages test
	$(MAKE) -j$$(nproc) $(TESTS) $(BENCH_PROGRAMS)
	$(MAKE) -j$$(nproc) --output-sync=target --keep-going check

# The oracle's unit tests judge these recordings. Make them again when the reply's format changes.
$(B)/record: $(B)/obj/tests/tools/record.o $(B)/libperfidy.a | $(RUNTIME)
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

include tests/tools/tools.mk

.PHONY: recordings
recordings: $(B)/record
	$< tests/data/recordings

.PHONY: recordings-pmu
recordings-pmu: $(B)/record
	$(MAKE) kernel KERNEL_FLAVOR=pmu KERNEL_OUT=$(PMU_KERNEL)
	$< tests/data/recordings/pmu $(PMU_KERNEL)/bzImage

.PHONY: test-cases
test-cases: all ## real kernel bugs, on the Debian kernels that have them and on those that do not
	tests/cases $(B)/perfidy $(B)/test-cases

.PHONY: test-fixes
test-fixes: all ## each of kernel/fixes, or FIXES, on Linux 7.3: its check, selftest and perf command
	scripts/packages kernel pmu selftests
	tests/fixes $(B)/perfidy $(B)/test-fixes $(FIXES)

PMU_KERNEL ?= build/kernel/pmu
PMU_FAULTS_KERNEL ?= build/kernel/pmu-faults

.PHONY: test-pmu
test-pmu: all ## the modelled PMU under Debian's perf, and the fifth founding case; builds two kernels
	scripts/packages pmu
	$(MAKE) kernel KERNEL_FLAVOR=pmu KERNEL_OUT=$(PMU_KERNEL)
	$(MAKE) kernel KERNEL_FLAVOR=pmu-faults KERNEL_OUT=$(PMU_FAULTS_KERNEL)
	tests/pmu $(B)/perfidy $(PMU_KERNEL)/bzImage $(PMU_FAULTS_KERNEL)/bzImage $(B)/test-pmu
