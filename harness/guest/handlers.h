/*
 * The operations that need more than their row, by subject. Each subject has its handlers, a way to
 * note what changed during a step, and a way to undo whatever a program left behind.
 */
#ifndef PERFIDY_GUEST_HANDLERS_H
#define PERFIDY_GUEST_HANDLERS_H

#include <stdio.h>

#include "harness/guest/shared.h"

extern const struct handler event_handlers[OP_COUNT];
bool events_may_trap(void); /* the program has asked for SIGTRAPs */
void event_keep_open(int event); /* from now on, "close" is skipped */
void events_reset(void);

extern const struct handler ring_handlers[OP_COUNT];
void rings_observe(void);
void pages_observe(void); /* the control pages */
void rings_reset(void);

extern const struct handler bpf_handlers[OP_COUNT];
void bpf_setup(FILE *facts);
void bpf_observe(void);
void bpf_reset(void); /* before any descriptor is closed */

extern const struct handler notify_handlers[OP_COUNT];
void notify_observe(void);
void notify_reset(void); /* after the events' descriptors were closed */

extern const struct handler task_handlers[OP_COUNT];

extern const struct handler block_handlers[OP_COUNT];
void crowd_release(void);

extern const struct handler tracefs_handlers[OP_COUNT];
void tracefs_setup(void);
long probe_id(int probe); /* negative if tracefs gave none */
void tracefs_reset(void); /* after all events are gone */

extern const struct handler debug_handlers[OP_COUNT];

extern const struct handler target_handlers[OP_COUNT];
void target_setup(FILE *facts);
void target_install(const uint8_t *code);
void target_map_scratch(void); /* the fixed stacks and variables, which a fork copies */
long target_map(const char *path, int copy);
void target_on_signal(int signal); /* the handler that "hit ... in_handler" needs for SIGUSR1 */

extern const struct handler system_handlers[OP_COUNT];
void system_setup(FILE *facts);
int cgroup_descriptor(int cgroup);
void system_observe(void); /* the kernel lowers the sample rate if PMIs take long */
void system_reset(void); /* after all events are gone */

/* Writes the lines about the release, the PMUs and the tracepoints. */
void survey_kernel(FILE *facts);

#endif
