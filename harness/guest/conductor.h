/* Runs programs. All of this happens in one process, a child of init. */
#ifndef PERFIDY_GUEST_CONDUCTOR_H
#define PERFIDY_GUEST_CONDUCTOR_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Prepares the guest once, before the snapshot, and writes what this kernel can do to @facts.
 * /proc, /sys and /dev are mounted already.
 */
void conductor_setup(FILE *facts);

/* Runs one request. *@reply_size grows after each step, so that a hang leaves a usable reply. */
void conductor_run(const void *request, void *reply, size_t capacity,
		   volatile uint32_t *reply_size);

/* Where "/init actor" continues: an actor that has just executed this binary again. */
_Noreturn void actor_resume(char **argv);

#endif
