/* Runs LOOP instructions, and a few more, in a function with a frame. It counts down in %ecx. */
	.globl _start
	.type _start, @function
_start:
	xor %ebp, %ebp
	call known_loop
	mov $60, %eax
	xor %edi, %edi
	syscall
	.size _start, . - _start

	.type known_loop, @function
known_loop:
	push %rbp
	mov %rsp, %rbp
	mov $LOOP / 2, %ecx
1:	dec %ecx
	jnz 1b
	pop %rbp
	ret
	.size known_loop, . - known_loop

	.section .note.GNU-stack, "", @progbits
