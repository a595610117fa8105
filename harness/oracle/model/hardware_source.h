/* What an event of any other PMU than the kernel's software ones counts. */
#ifndef PERFIDY_MODEL_HARDWARE_SOURCE_H
#define PERFIDY_MODEL_HARDWARE_SOURCE_H

#include "harness/oracle/model/source.h"

struct source hardware_source(const struct event_attr *attr, const struct facts *facts);

#endif
