/* What a reproducer needs to be a test in the kernel's tools/testing/selftests/perf_events/. */
#ifndef PERFIDY_TRIAGE_REPRO_SELFTEST_H
#define PERFIDY_TRIAGE_REPRO_SELFTEST_H

#include "triage/repro/writer.h"

#define SELFTEST_FOLDER "tools/testing/selftests/perf_events"
#define SELFTEST_MAKEFILE_FORMAT "TEST_GEN_PROGS += %s"

/* @text, such as a file's stem or a title, as a C identifier. The caller frees it. */
char *selftest_name(const char *text);

const char *c_test_name(struct writer *writer);
void write_selftest_include(struct writer *writer);

/* A test whose verdict is that of @call, which gives a reproducer's exit status or @untested. */
void write_selftest_around(struct writer *writer, const char *call, const char *untested);

#endif
