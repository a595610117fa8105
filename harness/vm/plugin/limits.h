/* The sizes of the plugin's tables, which bound every guest. */
#ifndef PERFIDY_VM_PLUGIN_LIMITS_H
#define PERFIDY_VM_PLUGIN_LIMITS_H

#define VM_CPU_LIMIT 8

/* Edge numbers are below this, and depend only on the kernel image. */
#define VM_EDGE_LIMIT (1U << 21)

/* Single instructions that can be watched, anywhere in the kernel. */
#define VM_MARK_LIMIT (1U << 16)

#define VM_STEP_LIMIT 128
#define VM_ACCESS_LIMIT (1U << 17) /* in all the races of a program */

/* A byte's place is its offset in the watched text; any other byte has this one. */
#define NO_PLACE (VM_EDGE_LIMIT - 1)

#endif
