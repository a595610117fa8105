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

#endif
