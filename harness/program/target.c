#include "harness/program/target.h"

/* clang-format off */
#define RETURN "lea 1(%rdi), %rax\nret\n"
#define FRAME "push %rbp\nmov %rsp, %rbp\n"

/* In the order of enum target: constant, name, offset of the sampled ip, and code. */
#define FRAMES(X) \
	X(ENTER, enter, 0, \
	  "push %rbp\npush %rbx\npush %r12\n" \
	  "mov %rsp, -16(%rdx)\nlea -16(%rdx), %rsp\n" \
	  "movabs $0x1111222233334444, %rbx\nmovabs $0x5555666677778888, %r12\n" \
	  "mov %rbx, 8(%rsp)\nlea 1(%rdi), %rax\nlea 1f(%rip), %r8\nxor %ebp, %ebp\n" \
	  ".org target_enter + 59, 0x90\ncall target_middle\n" \
	  "pop %rsp\npop %r12\npop %rbx\npop %rbp\nret\n" \
	  "1: " RETURN) \
	X(MIDDLE, middle, 0, FRAME "call target_lower\npop %rbp\nret\n") \
	X(LOWER, lower, 0, FRAME "test $1, %dil\ncall *%rsi\npop %rbp\nret\n")

/* The kernel emulates some of these first instructions and single-steps a copy of the others. */
#define PROBED(X) \
	X(PUSH, push, 0, "push %rbp\npop %rbp\n" RETURN) \
	X(NOP, nop, 0, "nop\n" RETURN) \
	X(NOP5, nop5, 0, ".byte 0x0f, 0x1f, 0x44, 0, 0\n" RETURN) \
	X(INC, inc, 0, "inc %rdi\nmov %rdi, %rax\nret\n") \
	X(RIPREL, riprel, 0, "add 1f(%rip), %rdi\nmov %rdi, %rax\nret\n1: .quad 1\n") \
	X(JUMP, jump, 0, "jmp 1f\nud2\n1: " RETURN) \
	X(BRANCH, branch, 0, "jz 1f\nor $1, %rdi\n" RETURN "1: or $1, %rdi\nmov %rdi, %rax\nret\n") \
	X(CALL, call, 0, "call 1f\nmov %rdi, %rax\nret\n1: inc %rdi\nret\n") \
	X(ICALL, icall, 0, "call *%r8\nret\n") \
	X(IJUMP, ijump, 0, "jmp *%r8\nud2\n") \
	X(RET, ret, 0, "ret\nud2\n") \
	X(RECURSE, recurse, 0, \
	  "test %rcx, %rcx\njz 1f\ndec %rcx\ncall target_recurse\nret\n1: " RETURN) \
	X(NEST, nest, 0, FRAME "call target_inc\npop %rbp\nret\n") \
	X(LONGJMP, longjmp, 0, FRAME "call target_escape\nud2\n")

/* No hit can name these: "escape" returns past its caller, and "port" would fault. */
#define ONLY_PROBED(X) \
	X(ESCAPE, escape, 0, "mov %rbp, %rsp\npop %rbp\n" RETURN) \
	X(PORT, port, 0, "in %dx, %al\nret\n")

#define CAUSES(X) \
	X(WATCHED, watched, 0, RETURN) \
	X(STORE0, store0, 8, "mov %rdi, 0x30000000\n" RETURN) \
	X(STORE1, store1, 8, "mov %rdi, 0x30000040\n" RETURN) \
	X(LOAD0, load0, 8, "mov 0x30000000, %rax\n" RETURN) \
	X(KSTORE0, kstore0, 17, \
	  "mov %rdi, %r9\nmov $0x30000000, %edi\nxor %esi, %esi\nmov $309, %eax # getcpu\n" \
	  "syscall\nlea 1(%r9, %rax), %rax\nret\n") \
	X(GETPRIORITY, getpriority, 15, \
	  "mov %rdi, %rsi\nmov $7, %edi # no such class: EINVAL\nmov $140, %eax # getpriority\n" \
	  "syscall\nlea 23(%rsi, %rax), %rax\nret\n") \
	X(GETPPID, getppid, 7, "mov $110, %eax # getppid\nsyscall\n" RETURN) \
	X(FAULT, fault, 8, \
	  "mov %edi, %eax\nand $63, %eax\nshl $12, %eax\nmovb $1, 0x40000000(%rax)\n" RETURN) \
	X(SPIN, spin, 0, "mov $25000, %ecx\n1: dec %ecx\njnz 1b\n" RETURN)

/* The caller's SIGILL handler skips the ud2, whose single step the kernel has to abort. */
#define MORE_PROBED(X) \
	X(ILLEGAL, illegal, 0, "ud2\n" RETURN) \
	X(RIPSI, ripsi, 0, "mov 1f(%rip), %rsi\nlea (%rdi, %rsi), %rax\nret\n1: .quad 1\n") \
	X(PUSH12, push12, 0, \
	  "push %r12\npop %rax\nsub %r12, %rax\nlea 1(%rdi, %rax), %rax\nret\n") \
	X(BRANCH32, branch32, 0, \
	  ".byte 0x0f, 0x8f, 8, 0, 0, 0 # jg 1f\nor $1, %rdi\nmov %rdi, %rax\nret\n" \
	  "1: or $1, %rdi\n" RETURN)

#define ALL_TARGETS(X) FRAMES(X) PROBED(X) ONLY_PROBED(X) CAUSES(X) MORE_PROBED(X)

#define ROW(id, name, ip, code) [TARGET_##id] = { #name, code, ip },
#define NAME(id, name, ip, code) { #name, TARGET_##id },
#define SLOT(id, name, ip, code) ".balign 128, 0xcc\ntarget_" #name ":\n" code

const struct target_code targets[TARGET_COUNT] = { ALL_TARGETS(ROW) };
const struct name probed_target_names[] = { PROBED(NAME) MORE_PROBED(NAME) ONLY_PROBED(NAME) {} };
const struct name hit_target_names[] = { PROBED(NAME) MORE_PROBED(NAME) CAUSES(NAME) {} };

/* Data to the host, which never runs it. */
__asm__(".pushsection .rodata\n"
	".balign 128\n"
	".globl target_code_page\n"
	".hidden target_code_page\n"
	"target_code_page:\n"
	ALL_TARGETS(SLOT)
	".org target_code_page + 4096, 0xcc\n"
	".popsection\n");
/* clang-format on */
