/* The fields of perf_event_attr. */
#ifndef PERFIDY_PROGRAM_ATTR_H
#define PERFIDY_PROGRAM_ATTR_H

#include "harness/program/field.h"

/* Ends with a NULL name. Each row has the name of the kernel's member, "beyond" aside. */
extern const struct field attr_fields[];

extern const struct name sample_names[], format_names[], software_names[], record_names[],
	register_names[], type_names[];

/* The attr as the kernel reads it: zero past its size. */
struct event_attr attr_as_copied(const struct event_attr *attr);

/* Its word of flags. */
uint64_t attr_flag_bits(const struct event_attr *attr);

/* The smallest size, from PERF_ATTR_SIZE_VER7 up, that cuts off no field which is set. */
uint32_t attr_least_size(const struct event_attr *attr);

/* The flag that bit 0 of "__reserved_1" stands for in a program, whatever has been named since. */
#define FIRST_RESERVED_FLAG 38

#endif
