//= insn_kind
/* The kind of the instruction that starts at @code, which is followed by at least four bytes. */
static enum insn_kind insn_kind(const unsigned char *code)
{
	const unsigned char *opcode = code + (*code == 0x2e || *code == 0x3e || *code == 0x65);

	opcode += (*opcode & 0xf0) == 0x40; /* REX */
	if (*opcode == 0xe8 || (*opcode == 0xff && (opcode[1] & 0x38) == 0x10))
		return opcode > code ? INSN_PREFIXED_CALL : *opcode == 0xe8 ? INSN_CALL : INSN_INDIRECT_CALL;
	if ((*opcode & 0xf8) == 0x50)
		return INSN_PUSH;
	if (*opcode == 0xe9 || *opcode == 0xeb)
		return INSN_JUMP;
	if ((*opcode & 0xf0) == 0x70 || (*opcode == 0x0f && (opcode[1] & 0xf0) == 0x80))
		return INSN_BRANCH;
	/* add, cmp, mov and lea, between a register and memory */
	if (*opcode && strchr("\x01\x03\x39\x3b\x89\x8b\x8d", *opcode) && (opcode[1] & 0xc7) == 5)
		return INSN_RIPREL;
	return INSN_NONE;
}
