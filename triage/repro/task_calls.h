/* What a task does to itself and its address space, as C. */
#ifndef PERFIDY_TRIAGE_REPRO_TASK_CALLS_H
#define PERFIDY_TRIAGE_REPRO_TASK_CALLS_H

#include "triage/repro/call.h"

speller hit_call;
speller inspect_call;
speller map_call;
speller region_call;
speller fork_call;
speller exec_call;
speller block_call;
speller crowd_call;
speller migrate_call;
speller cgroup_call;
speller setuid_call;
speller sleep_call;
speller debugreg_call;

#endif
