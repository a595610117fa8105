/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Put in front of mm/kasan/common.c. KASAN unwinds the stack at every allocation and every free,
 * only to show those stacks in a report. That takes longer than all its checks, so this switch lets
 * a campaign do without them.
 */
#include <linux/moduleparam.h>
#include <linux/stacktrace.h>

static bool perfidy_kasan_stacks = true;
core_param(perfidy_kasan_stacks, perfidy_kasan_stacks, bool, 0644);

#define stack_trace_save(...) (perfidy_kasan_stacks ? stack_trace_save(__VA_ARGS__) : 0)
