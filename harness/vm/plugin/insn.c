#include "harness/vm/plugin/insn.h"

#include <string.h>

#include "harness/program/link.h"
#include "harness/vm/plugin/versions.h"

#define LONGEST_INSN 15
#define GS_PREFIX 0x65
#define REG_FIELD(modrm) ((modrm) >> 3 & 7)

static enum insn_kind kind_of(const uint8_t *opcode)
{
	if ((opcode[0] & 0xf0) == 0x70 || (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80))
		return INSN_BRANCH;
	if (opcode[0] == 0xe8)
		return INSN_CALL;
	if (opcode[0] == 0xe9 || opcode[0] == 0xeb)
		return INSN_JUMP;
	if (opcode[0] == 0xff && REG_FIELD(opcode[1]) == 2)
		return INSN_INDIRECT_CALL;
	if (opcode[0] == 0xff && REG_FIELD(opcode[1]) == 4)
		return INSN_INDIRECT_JUMP;
	if (!memcmp(opcode, "\x0f\x22", 2) && REG_FIELD(opcode[2]) == 3)
		return INSN_WRITE_CR3;
	/* Writes to other control and debug registers, and the group that holds INVLPG. */
	if (opcode[0] == 0x0f && (opcode[1] == 0x22 || opcode[1] == 0x23 || opcode[1] == 0x01))
		return INSN_MAY_FLUSH;
	if (!memcmp(opcode, "\xf3\x90", 2) || !memcmp(opcode, "\x0f\x31", 2) ||
	    (opcode[0] & 0xf4) == 0xe4)
		return INSN_SLOW;
	return INSN_OTHER;
}

static int32_t distance_of(const uint8_t *opcode)
{
	int32_t distance;

	if ((opcode[0] & 0xf0) == 0x70 || opcode[0] == 0xeb)
		return opcode[1] < 0x80 ? opcode[1] : opcode[1] - 0x100;
	memcpy(&distance, opcode + 1 + (opcode[0] == 0x0f), sizeof(distance));
	return distance;
}

struct insn insn_at(const struct qemu_block *block, size_t index)
{
	uint64_t first_bytes;
	struct insn insn = { qemu_plugin_tb_get_insn(block, index) };
	size_t size = MIN(qemu_plugin_insn_size(insn.handle), LONGEST_INSN);
	uint8_t bytes[2 * LONGEST_INSN] = { 0 };
	const uint8_t *opcode = bytes;

	copy_insn_bytes(insn.handle, bytes, size);
	while (*opcode == 0x2e || *opcode == 0x3e || (*opcode & 0xf0) == 0x40)
		opcode++; /* hint, NOTRACK and REX prefixes */
	memcpy(&first_bytes, bytes, sizeof(first_bytes));
	insn.kind = first_bytes == LINK_DOORBELL  ? INSN_DOORBELL :
		    first_bytes == LINK_STEP_MARK ? INSN_STEP_MARK :
						    kind_of(opcode);
	insn.is_private = *opcode == GS_PREFIX || (*opcode & 0xf0) == 0x50 || *opcode == 0x9c ||
			  *opcode == 0xc3;
	insn.address = qemu_plugin_insn_vaddr(insn.handle);
	insn.next = insn.address + size;
	if (insn.kind == INSN_BRANCH || insn.kind == INSN_JUMP || insn.kind == INSN_CALL)
		insn.target = insn.next + distance_of(opcode);
	return insn;
}
