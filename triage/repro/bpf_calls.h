/* The operations on BPF programs and links, as C. */
#ifndef PERFIDY_TRIAGE_REPRO_BPF_CALLS_H
#define PERFIDY_TRIAGE_REPRO_BPF_CALLS_H

#include "triage/repro/call.h"

speller load_call;
speller unload_call;
speller link_call;
speller link_multi_call;
speller link_raw_call;
speller unlink_call;
speller link_info_call;
speller array_put_call;

#endif
