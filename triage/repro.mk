# template.c embeds the parts, which the compiler's dependency files do not list.
$(B)/obj/triage/repro/template.o $(B)/san/obj/triage/repro/template.o: \
	$(wildcard triage/repro/parts/*.inc) harness/guest/guard.inc harness/program/insn_kind.inc
