/* The operations on tracefs and on settings, as C. */
#ifndef PERFIDY_TRIAGE_REPRO_SYSTEM_CALLS_H
#define PERFIDY_TRIAGE_REPRO_SYSTEM_CALLS_H

#include "triage/repro/call.h"

speller define_call;
speller undefine_call;
speller trace_call;
speller traced_call;
speller trace_filter_call;
speller command_call;
speller show_call;
speller sysctl_call;
speller mux_interval_call;
speller hotplug_call;

/* A setting that the guest has from the start. */
void require_setting(struct writer *writer, const char *path, const char *value);

#endif
