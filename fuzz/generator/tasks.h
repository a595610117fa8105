/* The plans of operations on tasks and the whole system. */
#ifndef PERFIDY_GENERATOR_TASKS_H
#define PERFIDY_GENERATOR_TASKS_H

#include "fuzz/generator/builder.h"

extern const struct plan task_plans[OP_COUNT];

#endif
