# libFuzzer targets for perfidy's own parsers, under ASan and UBSan. They run no guest.
#   make fuzz-parsers [FUZZ_SECONDS=300]   run each tests/fuzz/NAME_fuzzer.c for that long
#   make build/fuzzers/NAME_fuzzer.run     run one
# NAME_SEEDS lists folders of first inputs, which stay unchanged; NAME_FUZZ_FLAGS go to libFuzzer.
# An input that fails is saved as build/fuzzers/NAME_fuzzer-crash-HASH.

FUZZ_SECONDS ?= 300
FUZZ_CC ?= clang
PARSER_FUZZERS := $(patsubst tests/fuzz/%.c,$(B)/fuzzers/%,$(wildcard tests/fuzz/*_fuzzer.c))

log_SEEDS := tests/data/logs
log_FUZZ_FLAGS := -max_len=16384
program_SEEDS := corpus/seeds
reply_SEEDS := tests/data/recordings
program_FUZZ_FLAGS := -max_len=2048

$(B)/fuzzers/obj/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(BASE_CFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(B)/fuzzers/libperfidy.a: $(patsubst %.c,$(B)/fuzzers/obj/%.o,$(filter harness/%,$(LIB_SRC)))
	@rm -f $@
	$(AR) qcs $@ $^

$(B)/fuzzers/%_fuzzer: $(B)/fuzzers/obj/tests/fuzz/%_fuzzer.o $(B)/fuzzers/libperfidy.a
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $^ $(LIBS) -o $@

$(B)/fuzzers/%_fuzzer.run: $(B)/fuzzers/%_fuzzer
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$<- $($*_FUZZ_FLAGS) \
		$<.corpus $($*_SEEDS)

.PHONY: fuzzers fuzz-parsers
fuzzers: $(PARSER_FUZZERS)
fuzz-parsers: $(PARSER_FUZZERS:%=%.run)

-include $(shell find $(B)/fuzzers/obj -name '*.d' 2>/dev/null)
