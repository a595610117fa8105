#include "triage/repro/bpf.h"

#include "harness/program/bpf.h"
#include "triage/repro/values.h"

#define print(writer, ...) template_write((writer)->file, SECTION_FUNCTIONS, __VA_ARGS__)

/* Stand-ins for what the reproducer reads from the running kernel's BTF. */
enum {
	DATA_IP = 0x7f00,
	DATA_ADDR = 0x7f08
};
enum {
	CAST_KFUNC,
	IS_RETURN_KFUNC,
	COOKIE_KFUNC
};

/* clang-format off */
#define MEMBER(name) { #name, offsetof(struct bpf_state, name) }
static const struct name state_members[] = {
	MEMBER(runs), MEMBER(ip), MEMBER(addr), MEMBER(period), MEMBER(cookie), MEMBER(stack_size),
	MEMBER(stack_top), MEMBER(output_result), MEMBER(read_result), MEMBER(counter),
	MEMBER(enabled), MEMBER(running), MEMBER(plain_counter), MEMBER(data_ip), MEMBER(data_addr),
	{}
};

#define HELPER(name) [BPF_FUNC_##name] = "BPF_FUNC_" #name
static const char *const helper_names[] = { __BPF_FUNC_MAPPER(HELPER) };
/* clang-format on */

_Static_assert(sizeof(struct bpf_state) == 8 * (ARRAY_SIZE(state_members) - 1),
	       "state_members must list every member of struct bpf_state");

const char *bpf_state_member(unsigned int offset)
{
	return name_of(state_members, offset);
}

static void write_bpf_state(struct writer *writer)
{
	template_write(writer->file, SECTION_STATE, "\t__s64");
	for (const struct name *member = state_members; member->name; member++)
		template_write(writer->file, SECTION_STATE, " %s%s", member->name,
			       member[1].name ? "," : ";\n");
}

void write_bpf_maps(struct writer *writer)
{
	if (template_uses(writer->file, "state_map")) {
		write_bpf_state(writer);
		template_write(writer->file, SECTION_PREAMBLE, "%smake_state_map();\n",
			       writer->is_plain ? "\t" : INDENT);
	}
	if (template_uses(writer->file, "event_map") || template_uses(writer->file, "put_event"))
		write_setup_call(writer, "event_map",
				 writer_format(writer,
					       "make_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, %d, 0)",
					       SLOT_COUNT));
	if (template_uses(writer->file, "stack_map"))
		write_setup_call(writer, "stack_map",
				 "make_map(BPF_MAP_TYPE_STACK_TRACE, 4 * 8, 2, 0)");
}

/* R7 points to the program's state throughout. */
static const char *offset_from(struct writer *writer, int base, int offset)
{
	if (base == BPF_REG_7 && bpf_state_member(offset))
		return writer_format(writer, "STATE(%s)", bpf_state_member(offset));
	if (offset == DATA_IP || offset == DATA_ADDR)
		return offset == DATA_IP ?
			       c_looked_up(writer, "sample_data_ip", "sample_data_offset(\"ip\")") :
			       c_looked_up(writer, "sample_data_addr",
					   "sample_data_offset(\"addr\")");
	return writer_format(writer, "%d", offset);
}

static const char *wide_load(struct writer *writer, const struct bpf_insn *insn)
{
	static const char *const maps[MAP_COUNT] = {
		[MAP_STATE] = "state_map", [MAP_EVENTS] = "event_map", [MAP_STACKS] = "stack_map"
	};

	const char *meaning = "0", *low = c_number(writer, insn->imm);
	const char *high = c_number(writer, insn[1].imm);

	if (insn->src_reg) {
		meaning = insn->src_reg == BPF_PSEUDO_MAP_FD ? "BPF_PSEUDO_MAP_FD" :
							       "BPF_PSEUDO_MAP_VALUE";
		low = maps[insn->imm];
	}
	if (insn->src_reg && insn[1].imm)
		high = writer_format(writer, "%zu * sizeof(*states)",
				     insn[1].imm / sizeof(struct bpf_state));
	return writer_format(writer,
			     "BPF_RAW_INSN(BPF_LD | BPF_IMM | BPF_DW, BPF_REG_%d, %s, 0, %s),\n"
			     "\t\tBPF_RAW_INSN(0, 0, 0, 0, %s)",
			     insn->dst_reg, meaning, low, high);
}

static const char *kfunc_call(struct writer *writer, int stand_in)
{
	static const char *const names[] = { [CAST_KFUNC] = "bpf_cast_to_kern_ctx",
					     [IS_RETURN_KFUNC] = "bpf_session_is_return",
					     [COOKIE_KFUNC] = "bpf_session_cookie" };
	const char *lookup =
		writer_format(writer, "find_btf(BTF_KIND_FUNC, \"%s\")", names[stand_in]);

	return writer_format(
		writer, "BPF_CALL_KFUNC(%s)",
		c_looked_up(writer, writer_format(writer, "id_of_%s", names[stand_in]), lookup));
}

/* @previous tells what an addition is relative to. */
static const char *spell(struct writer *writer, const struct bpf_insn *insn,
			 const struct bpf_insn *previous)
{
	const char *size = BPF_SIZE(insn->code) == BPF_DW ? "BPF_DW" : "BPF_W";
	int to = insn->dst_reg, from = insn->src_reg;

	switch (insn->code) {
	case BPF_ALU64 | BPF_MOV | BPF_X:
		return writer_format(writer, "BPF_MOV64_REG(BPF_REG_%d, BPF_REG_%d)", to, from);
	case BPF_ALU64 | BPF_MOV | BPF_K:
		return writer_format(writer, "BPF_MOV64_IMM(BPF_REG_%d, %d)", to, insn->imm);
	case BPF_ALU64 | BPF_ADD: /* and BPF_K */
		return writer_format(writer, "BPF_ALU64_IMM(BPF_ADD, BPF_REG_%d, %s)", to,
				     offset_from(writer, previous->src_reg, insn->imm));
	case BPF_ALU64 | BPF_AND | BPF_K:
		return writer_format(writer, "BPF_ALU64_IMM(BPF_AND, BPF_REG_%d, %d)", to,
				     insn->imm);
	case BPF_LD | BPF_DW: /* and BPF_IMM */
		return wide_load(writer, insn);
	case BPF_LDX | BPF_MEM | BPF_DW:
	case BPF_LDX | BPF_MEM | BPF_W:
		return writer_format(writer, "BPF_LDX_MEM(%s, BPF_REG_%d, BPF_REG_%d, %s)", size,
				     to, from, offset_from(writer, from, insn->off));
	case BPF_STX | BPF_MEM | BPF_DW:
		return writer_format(writer, "BPF_STX_MEM(%s, BPF_REG_%d, BPF_REG_%d, %s)", size,
				     to, from, offset_from(writer, to, insn->off));
	case BPF_STX | BPF_ATOMIC | BPF_DW:
		if (insn->imm != (BPF_ADD | BPF_FETCH))
			break;
		return writer_format(
			writer,
			"BPF_ATOMIC_OP(%s, BPF_ADD | BPF_FETCH, BPF_REG_%d, BPF_REG_%d, %s)", size,
			to, from, offset_from(writer, to, insn->off));
	case BPF_JMP | BPF_CALL:
		if (from == BPF_PSEUDO_KFUNC_CALL)
			return kfunc_call(writer, insn->imm);
		return writer_format(writer, "BPF_EMIT_CALL(%s)", helper_names[insn->imm]);
	case BPF_JMP | BPF_EXIT:
		return "BPF_EXIT_INSN()";
	}
	return writer_format(writer, "BPF_RAW_INSN(%#x, BPF_REG_%d, BPF_REG_%d, %d, %d)",
			     insn->code, to, from, insn->off, insn->imm);
}

static bool is_measured(const struct writer *writer, int prog)
{
	const struct measure *seen = &claim_of(writer)->seen;

	return (seen->kind == MEASURE_RUNS || seen->kind == MEASURE_STATE) && seen->object == prog;
}

const char *write_bpf_function(struct writer *writer, const struct step *step)
{
	const struct facts facts = { .version = release_version(writer->failure->release ?: ""),
				     .bpf_insns = BPF_MAX_INSNS,
				     .cast_kfunc = CAST_KFUNC,
				     .is_return_kfunc = IS_RETURN_KFUNC,
				     .cookie_kfunc = COOKIE_KFUNC,
				     .data_ip_offset = DATA_IP,
				     .data_addr_offset = DATA_ADDR };
	const char *name =
		c_function_name(writer, step,
				writer->is_plain ? writer_format(writer, "prog%d", step->prog) :
						   prog_names[step->prog].name);
	struct bpf_code code;
	unsigned int first = 0;

	bpf_assemble(step, &facts, &code);
	/* Its last two instructions are then all that matters: they give the verdict. */
	if (writer->is_plain && !step->does && step->verdict != VERDICT_ODD &&
	    !is_measured(writer, step->prog))
		first = code.count - 2;
	template_use(writer->file, "BPF_RAW_INSN");
	print(writer, "static int %s(void)\n{\n\tconst struct bpf_insn insns[] = {\n", name);
	for (unsigned int i = first; i < code.count; i++) {
		AUTO_FREE char *comment =
			code.comments[i] && !first ? text_comment("\t\t", code.comments[i]) : NULL;

		/* The second half of a wide load has no opcode. */
		if (code.insns[i].code)
			print(writer, "%s\t\t%s,\n", comment ?: "",
			      spell(writer, &code.insns[i], &code.insns[i ? i - 1 : 0]));
	}
	print(writer, "\t};\n\tunion bpf_attr attr = {\n\t\t.prog_type = %s,\n",
	      c_named_field(writer, step, "type"));
	if (step->multi)
		print(writer, "\t\t.expected_attach_type = %s,\n",
		      c_named_field(writer, step, "attach"));
	/* The name is in a KSYMBOL record. The size leaves out what an initializer need not clear.
	 */
	print(writer,
	      "%s%s\t\t.insns = (unsigned long)insns,\n\t\t.insn_cnt = sizeof(insns) / "
	      "sizeof(*insns),\n"
	      "\t\t.license = (unsigned long)\"GPL\",\n\t};\n\n"
	      "\treturn syscall(SYS_bpf, BPF_PROG_LOAD, &attr, offsetof(union bpf_attr, "
	      "prog_btf_fd));\n}\n\n",
	      step->sleepable ? "\t\t.prog_flags = BPF_F_SLEEPABLE,\n" : "",
	      !writer->is_plain || claim_of(writer)->seen.kind == MEASURE_RECORD ?
		      "\t\t.prog_name = \"perfidy\",\n" :
		      "");
	return writer_format(writer, "%s()", name);
}
