//= insn_is
/* Whether the instruction at @code, which is followed by at least eight bytes, is of @kind. */
static bool insn_is(enum insn_kind kind, const unsigned char *code)
{
	const unsigned char *opcode = code;
	bool is_indirect;

	while (opcode < code + 5 && (*opcode == 0x2e || *opcode == 0x3e || *opcode == 0x65))
		opcode++;
	opcode += (*opcode & 0xf0) == 0x40; /* REX */
	is_indirect = *opcode == 0xff && (opcode[1] & 0xf8) == 0xd0;
	switch (kind) {
	case INSN_PUSH:
		return (*opcode & 0xf8) == 0x50;
	case INSN_CALL:
		return *code == 0xe8;
	case INSN_INDIRECT_CALL:
		return is_indirect;
	case INSN_PREFIXED_CALL:
		return opcode > code && (*opcode == 0xe8 || is_indirect);
	case INSN_JUMP:
		return *opcode == 0xe9 || *opcode == 0xeb;
	case INSN_BRANCH:
		return (*opcode & 0xf0) == 0x70 || (*opcode == 0x0f && (opcode[1] & 0xf0) == 0x80);
	default: /* add, cmp, mov and lea, between a register and memory */
		return *opcode && strchr("\x01\x03\x39\x3b\x89\x8b\x8d", *opcode) &&
		       (opcode[1] & 0xc7) == 5;
	}
}

