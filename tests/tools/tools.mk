# The oracle's safety net: see "Changing the model" in docs/architecture.md.
$(B)/capture $(B)/expectations: $(B)/%: $(B)/obj/tests/tools/%.o $(B)/libperfidy.a | $(RUNTIME)
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

$(B)/abi-names: $(B)/obj/tests/tools/abi_names.o $(B)/libperfidy.a
	$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: check-abi
check-abi: $(B)/perfidy $(B)/abi-names ## what the headers of KERNEL_SRC have, and perfidy does not test
	@scripts/check-abi $(B) '$(or $(KERNEL_SRC),latest)'

.PHONY: check-abi-script
check: check-abi-script
check-abi-script: $(B)/abi-names
	tests/check-abi $(B)

SAFETY_NET ?= $(B)/safety-net
SAFETY_NET_PROGRAMS ?= 2000

# Records programs on 6.12 and 7.3, with one vCPU and with two, and lists today's expectations.
.PHONY: safety-net compare-oracle
safety-net: $(B)/perfidy $(B)/capture $(B)/expectations
	for kernel in 6.12 7.3; do \
		$(B)/perfidy fetch $$kernel || exit; \
		for cpus in 1 2; do \
			$(B)/capture $(SAFETY_NET)/$$kernel-$$cpus $$(($(SAFETY_NET_PROGRAMS) / cpus)) \
				$$cpus $$kernel $$cpus || exit; \
		done; \
	done
	$(B)/expectations $(SAFETY_NET)/*/ > $(SAFETY_NET)/before.txt

# Judges them again, with no guest, and counts what has changed.
compare-oracle: $(B)/expectations
	$(B)/expectations $(SAFETY_NET)/*/ > $(SAFETY_NET)/after.txt
	tests/tools/differences.py $(SAFETY_NET)/before.txt $(SAFETY_NET)/after.txt

# Folders depend one way, and so do the oracle's files.
.PHONY: layers
check: layers
layers: $(patsubst %.c,$(B)/obj/%.o,$(wildcard harness/oracle/*.c \
		$(foreach part,reply console model calls rules,harness/oracle/$(part)/*.c)))
	scripts/layers $^
