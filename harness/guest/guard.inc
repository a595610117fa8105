//= guarded_call
/* What a target's calls have changed, and should not have. */
struct damage {
	unsigned int registers, vectors; /* as bits, by their numbers */
	unsigned long flags;
	unsigned char red_zone[16]; /* 1 for each word that was written, from %rsp down */
};

struct cpu_state {
	unsigned long registers[16], flags, unused;
	unsigned long fxsave[64] __attribute__((aligned(16)));
};

/* Calls @function in the state @cpu, with the direction flag set, and leaves the new state there. */
void call_in_state(unsigned long function, struct cpu_state *cpu);
__asm__(".pushsection .text\n"
	"call_in_state:\n"
	"	push %r13; push %r14; push %r15; push %rsi\n"
	"	mov %rdi, %rax; fxrstor 144(%rsi)\n"
	"	mov 8(%rsi), %rcx; mov 16(%rsi), %rdx; mov 56(%rsi), %rdi\n"
	"	mov 72(%rsi), %r9; mov 80(%rsi), %r10; mov 88(%rsi), %r11\n"
	"	mov 104(%rsi), %r13; mov 112(%rsi), %r14; mov 120(%rsi), %r15; mov 48(%rsi), %rsi\n"
	"	std; call *%rax\n"
	"	xchg %rax, (%rsp); popq (%rax); pushf; popq 128(%rax); cld\n"
	"	mov %rcx, 8(%rax); mov %rdx, 16(%rax); mov %rsi, 48(%rax); mov %rdi, 56(%rax)\n"
	"	mov %r8, 64(%rax); mov %r9, 72(%rax); mov %r10, 80(%rax); mov %r11, 88(%rax)\n"
	"	mov %r13, 104(%rax); mov %r14, 112(%rax); mov %r15, 120(%rax); fxsave 144(%rax)\n"
	"	pop %r15; pop %r14; pop %r13; ret\n"
	".popsection\n");

#define PATTERN(n) (0x0101010101010101UL * (0x40 + (n)))
#define XMM0 20 /* its word in the area of FXSAVE */

/*
 * Does enter(arg, target, stack, depth) with known values in every register, and below the stack
 * pointer that the target gets. @changes has a bit for each register that the target itself
 * changes, and bit 16 for the flags.
 */
static long guarded_call(unsigned long enter, unsigned long arg, unsigned long target,
			 unsigned long stack, unsigned long depth, unsigned int changes,
			 struct damage *damage)
{
	/* The frames set %rbx, %rbp, %r8 and %r12, and leave all but %r8 on the stack afterwards. */
	const unsigned long given[16] = {
		0, depth, stack, 0x1111222233334444, 0, stack - 48, target, arg, enter + 96,
		PATTERN(9), PATTERN(10), PATTERN(11), 0x5555666677778888, PATTERN(13), PATTERN(14),
		PATTERN(15),
	};
	/* DF, and ZF and PF as "test $1, %dil" leaves them. The mask adds CF, SF, TF, OF and AC. */
	const unsigned long flags = arg % 2 ? 0x400 : 0x444, flags_mask = 0x40dc5;
	unsigned long *top = (unsigned long *)stack, *red_zone = top - 8;
	struct cpu_state cpu;

	memcpy(cpu.registers, given, sizeof(given));
	__asm__("fxsave %0" : "=m"(cpu.fxsave));
	for (int i = 0; i < 16; i++) {
		red_zone[-i] = cpu.fxsave[XMM0 + 2 * i] = PATTERN(i);
		cpu.fxsave[XMM0 + 2 * i + 1] = PATTERN(16 + i);
	}
	call_in_state(enter, &cpu);
	cpu.registers[3] = top[-1];
	cpu.registers[5] = top[-7];
	cpu.registers[12] = top[-3];
	for (int i = 0; i < 16; i++) {
		damage->registers |= (i && cpu.registers[i] != given[i]) << i & ~changes;
		damage->vectors |= (cpu.fxsave[XMM0 + 2 * i] != PATTERN(i) ||
				    cpu.fxsave[XMM0 + 2 * i + 1] != PATTERN(16 + i)) << i;
		damage->red_zone[i] |= red_zone[-i] != PATTERN(i);
	}
	damage->flags |= changes >> 16 ? 0 : (cpu.flags & flags_mask) ^ flags;
	return cpu.registers[0];
}
