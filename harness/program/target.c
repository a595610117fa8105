#include <string.h>

#include "harness/program/target_code.h"

/* clang-format off */
#define ROW(id, name, ...) [TARGET_##id] = { #name, __VA_ARGS__ },
#define NAME(id, name, ...) { #name, TARGET_##id },
#define NAME_BIT(id, name, ...) { #name, 1ULL << TARGET_##id },

const struct target_code targets[TARGET_COUNT] = {
	FRAMES(ROW, KEEP) PROBED(ROW) ONLY_PROBED(ROW) WATCHED(ROW) CAUSES(ROW) MORE_PROBED(ROW)
	LATE_PROBED(ROW) I386_PROBED(ROW)
};
const struct name probed_target_names[] = {
	PROBED(NAME) MORE_PROBED(NAME) LATE_PROBED(NAME) ONLY_PROBED(NAME) I386_PROBED(NAME) {}
};
const struct name probed_target_bits[] = {
	PROBED(NAME_BIT) MORE_PROBED(NAME_BIT) LATE_PROBED(NAME_BIT) ONLY_PROBED(NAME_BIT) {}
};
const struct name hit_target_names[] = {
	PROBED(NAME) MORE_PROBED(NAME) LATE_PROBED(NAME) WATCHED(NAME) CAUSES(NAME) {}
};
const struct name i386_target_names[] = { { "none", 0 }, I386_PROBED(NAME) {} };

CODE_PAGE(target_code_page, KEEP);

#define I386_SLOT(id, name, code, ...) ".balign 32, 0xcc\n" code
#define I386_ASSEMBLY \
	".byte 0x7f, 0x45, 0x4c, 0x46, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0 # Elf32_Ehdr\n" \
	".short 2, 3\n.long 1, 0x8000080, 52, 0, 0\n.short 52, 32, 2, 0, 0, 0\n" \
	".long 1, 0, 0x8000000, 0x8000000, 512, 512, 5, 4096 # Elf32_Phdr\n" \
	".long 0x6474e551, 0, 0, 0, 0, 0, 6, 16 # PT_GNU_STACK\n" \
	".code32\n.org i386_program + 0x80\n" \
	"mov 8(%esp), %eax # argv[1]\n" \
	"movzbl (%eax), %esi\nshl $4, %esi\nadd $0x8000000, %esi\n" \
	"movzbl 1(%eax), %ebx\nmovzbl 2(%eax), %edi\ndec %edi\nxor %ebp, %ebp\n" \
	"2: push %edi\nlea 1(%edi), %eax\n.org i386_program + 0xab, 0x90\ncall 4f\n" \
	"pop %edi\ninc %edi\ncmp %edi, %eax\njne 3f\ndec %ebx\njnz 2b\n" \
	"mov 12(%esp), %ebx\nlea 12(%esp), %ecx\nmov (%esp), %eax\nlea 8(%esp, %eax, 4), %edx\n" \
	"mov $11, %eax # execve\nint $0x80\n3: ud2\n" \
	".org i386_program + 0x100, 0xcc\n4: push %ebp\nmov %esp, %ebp\ncall 5f\npop %ebp\nret\n" \
	".org i386_program + 0x110, 0xcc\n5: push %ebp\nmov %esp, %ebp\ncall *%esi\npop %ebp\nret\n" \
	".org i386_program + 0x180, 0xcc\n" I386_PROBED(I386_SLOT) \
	".org i386_program + 512, 0xcc\n.code64\n"

DATA(i386_program, I386_ASSEMBLY);
const char i386_assembly[] = I386_ASSEMBLY;
/* clang-format on */

uint64_t target_return_address(int target, int copy, enum target frame)
{
	static const unsigned int in_slot[] = { 64, 9, 10 }, in_i386[] = { 0xb0, 0x108, 0x115 };
	unsigned int offset = (target_is_i386(target) ? in_i386 : in_slot)[frame];

	return (target_is_i386(target) ? I386_BASE : target_address(frame, copy)) + offset;
}

const char *uprobe_path(const struct step *step)
{
	return *step->text ? step->text : target_is_i386(step->target) ? I386_PATH : TARGET_PATH;
}

bool is_guest_file(const char *path)
{
	return !strcmp(path, TARGET_PATH) || !strcmp(path, OVERLAY_PATH) ||
	       !strcmp(path, I386_PATH);
}

unsigned int link_targets(const struct step *step, int list[MAX_LINK_SITES])
{
	unsigned int count = 0;

	list[count++] = step->target;
	for (uint64_t rest = step->also; rest && count < MAX_LINK_SITES; rest &= rest - 1)
		list[count++] = __builtin_ctzll(rest);
	return count;
}
