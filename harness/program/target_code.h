/* The targets' code, for the files that make tables and pages of it. */
#ifndef PERFIDY_PROGRAM_TARGET_CODE_H
#define PERFIDY_PROGRAM_TARGET_CODE_H

#include "harness/program/target.h"

/* clang-format off */
#define RETURN "lea 1(%rdi), %rax\nret\n"
#define FRAME "push %rbp\nmov %rsp, %rbp\n"
#define NOP10 ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n"

/* What a target changes besides %rax. */
enum { CX = 1 << 1, SI = 1 << 6, DI = 1 << 7, R9 = 1 << 9, R11 = 1 << 11, FLAGS = CHANGES_FLAGS };

/*
 * In the order of enum target: constant, name, code, and the rest of its struct target_code.
 * LATE() is around the code that early_code_page lacks.
 */
#define FRAMES(X, LATE) \
	X(ENTER, enter, \
	  "push %rbp\npush %rbx\npush %r12\n" \
	  "mov %rsp, -16(%rdx)\nlea -16(%rdx), %rsp\n" \
	  "movabs $0x1111222233334444, %rbx\nmovabs $0x5555666677778888, %r12\n" \
	  "mov %rbx, 8(%rsp)\nlea 1(%rdi), %rax\nlea 1f(%rip), %r8\nxor %ebp, %ebp\n" \
	  ".org target_enter + 59, 0x90\ncall target_middle\n" \
	  LATE("mov %rbx, 8(%rsp)\nmov %r12, -8(%rsp)\n") \
	  "pop %rsp\npop %r12\npop %rbx\npop %rbp\nret\n" \
	  LATE(".org target_enter + 96, 0xcc\n") "1: " RETURN) \
	X(MIDDLE, middle, FRAME "call target_lower\npop %rbp\nret\n") \
	X(LOWER, lower, \
	  FRAME "test $1, %dil\ncall *%rsi\n" LATE("mov %rbp, -8(%rsp)\n") "pop %rbp\nret\n")

/* The kernel emulates some of these first instructions and single-steps a copy of the others. */
#define PROBED(X) \
	X(PUSH, push, "push %rbp\npop %rbp\n" RETURN, .stack_words = 1) \
	X(NOP, nop, "nop\n" RETURN) \
	X(NOP5, nop5, ".byte 0x0f, 0x1f, 0x44, 0, 0\n" RETURN) \
	X(INC, inc, "inc %rdi\nmov %rdi, %rax\nret\n", .changes = DI | FLAGS) \
	X(RIPREL, riprel, "add 1f(%rip), %rdi\nmov %rdi, %rax\nret\n1: .quad 1\n", \
	  .changes = DI | FLAGS) \
	X(JUMP, jump, "jmp 1f\nud2\n1: " RETURN) \
	X(BRANCH, branch, "jz 1f\nor $1, %rdi\n" RETURN "1: or $1, %rdi\nmov %rdi, %rax\nret\n", \
	  .changes = DI | FLAGS) \
	X(CALL, call, "call 1f\nmov %rdi, %rax\nret\n1: inc %rdi\nret\n", .changes = DI | FLAGS, \
	  .stack_words = 1) \
	X(ICALL, icall, "call *%r8\nret\n", .stack_words = 1) \
	X(IJUMP, ijump, "jmp *%r8\nud2\n") \
	X(RET, ret, "ret\nud2\n") \
	X(RECURSE, recurse, \
	  "test %rcx, %rcx\njz 1f\ndec %rcx\ncall target_recurse\nret\n1: " RETURN, \
	  .changes = CX | FLAGS) \
	X(NEST, nest, FRAME "call target_inc\npop %rbp\nret\n", .changes = DI | FLAGS, \
	  .stack_words = 2) \
	X(LONGJMP, longjmp, FRAME "call target_escape\nud2\n", .stack_words = 2)

/* No hit can name these: "escape" returns past its caller, and "port" would fault. */
#define ONLY_PROBED(X) \
	X(ESCAPE, escape, "mov %rbp, %rsp\npop %rbp\n" RETURN) \
	X(PORT, port, "in %dx, %al\nret\n")

#define WATCHED(X) X(WATCHED, watched, RETURN)

#define CAUSES(X) \
	X(STORE0, store0, "mov %rdi, 0x30000000\n" RETURN, .ip = 8) \
	X(STORE1, store1, "mov %rdi, 0x30000040\n" RETURN, .ip = 8) \
	X(LOAD0, load0, "mov 0x30000000, %rax\n" RETURN, .ip = 8) \
	X(KSTORE0, kstore0, \
	  "mov %rdi, %r9\nmov $0x30000000, %edi\nxor %esi, %esi\nmov $309, %eax # getcpu\n" \
	  "syscall\nlea 1(%r9, %rax), %rax\nret\n", \
	  .ip = 17, .changes = CX | SI | DI | R9 | R11 | FLAGS) \
	X(GETPRIORITY, getpriority, \
	  "mov %rdi, %rsi\nmov $7, %edi # no such class: EINVAL\nmov $140, %eax # getpriority\n" \
	  "syscall\nlea 23(%rsi, %rax), %rax\nret\n", .ip = 15, .changes = CX | SI | DI | R11) \
	X(GETPPID, getppid, "mov $110, %eax # getppid\nsyscall\n" RETURN, .ip = 7, \
	  .changes = CX | R11) \
	X(FAULT, fault, \
	  "mov %edi, %eax\nand $63, %eax\nshl $12, %eax\nmovb $1, 0x40000000(%rax)\n" RETURN, \
	  .ip = 8, .changes = FLAGS) \
	X(SPIN, spin, "mov $25000, %ecx\n1: dec %ecx\njnz 1b\n" RETURN, .changes = CX | FLAGS)

/* The caller's SIGILL handler skips the ud2, whose single step the kernel has to abort. */
#define MORE_PROBED(X) \
	X(ILLEGAL, illegal, "ud2\n" RETURN) \
	X(RIPSI, ripsi, "mov 1f(%rip), %rsi\nlea (%rdi, %rsi), %rax\nret\n1: .quad 1\n", \
	  .changes = SI) \
	X(PUSH12, push12, "push %r12\npop %rax\nsub %r12, %rax\nlea 1(%rdi, %rax), %rax\nret\n", \
	  .changes = FLAGS, .stack_words = 1) \
	X(BRANCH32, branch32, \
	  ".byte 0x0f, 0x8f, 8, 0, 0, 0 # jg 1f\nor $1, %rdi\nmov %rdi, %rax\nret\n" \
	  "1: or $1, %rdi\n" RETURN, .changes = DI | FLAGS)

#define LATE_PROBED(X) X(NOP10, nop10, NOP10 RETURN)

#define I386_RETURN "lea 1(%edi), %eax\nret\n"
#define I386_PROBED(X) \
	X(I386_PUSH, i386_push, "push %ebp\npop %ebp\n" I386_RETURN) \
	X(I386_INC, i386_inc, "inc %edi\nmov %edi, %eax\nret\n") \
	X(I386_CALL, i386_call, "call 1f\nret\n1: " I386_RETURN) \
	X(I386_NOP10, i386_nop10, NOP10 I386_RETURN)

#define KEEP(code) code
#define OMIT(code) ""

/* It is data to the host, which never runs it. A file can hold one page, as labels must differ. */
#define SLOT(id, name, code, ...) ".balign 128, 0xcc\ntarget_" #name ":\n" code
#define HALF_SLOT(id, name, code, ...) ".balign 64, 0xcc\ntarget_" #name ":\n" code
#define DATA(symbol, contents) \
	__asm__(".pushsection .rodata\n.balign 128\n.globl " #symbol "\n.hidden " #symbol "\n" \
		#symbol ":\n" contents ".popsection\n")
#define CODE_PAGE(symbol, LATE) \
	DATA(symbol, FRAMES(SLOT, LATE) PROBED(SLOT) ONLY_PROBED(SLOT) WATCHED(SLOT) \
	     LATE(LATE_PROBED(HALF_SLOT)) CAUSES(SLOT) MORE_PROBED(SLOT) \
	     ".org " #symbol " + 4096, 0xcc\n")
/* clang-format on */

#endif
