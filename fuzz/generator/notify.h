/* The plans of poll, epoll and the signals of events. */
#ifndef PERFIDY_GENERATOR_NOTIFY_H
#define PERFIDY_GENERATOR_NOTIFY_H

#include "fuzz/generator/builder.h"

extern const struct plan notify_plans[OP_COUNT];

#endif
