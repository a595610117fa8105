/* Numbers as the kernel reads them from text. */
#ifndef PERFIDY_MODEL_KSTRTOX_H
#define PERFIDY_MODEL_KSTRTOX_H

#include "harness/base/util.h"

/* Follows kstrtoull() and kstrtoll() on @length bytes, with base 0. Gives 0, EINVAL or ERANGE. */
int kstrto(const char *text, size_t length, bool is_signed, uint64_t *value);

#endif
