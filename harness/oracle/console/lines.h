/* Cuts a log into lines, and takes off all that was added to the kernel's own words. */
#ifndef PERFIDY_ORACLE_CONSOLE_LINES_H
#define PERFIDY_ORACLE_CONSOLE_LINES_H

#include "harness/base/util.h"

struct log_line {
	const char *text; /* with its indentation, without trailing blanks */
	const char *words; /* the same without the indentation */
	size_t number;
	uint64_t caller; /* tells tasks and CPUs apart under CONFIG_PRINTK_CALLER; else constant */
	bool stamped; /* had a prefix that only a log has, so no person typed it */
};

/* Set the first two members and zero the rest. */
struct line_reader {
	void (*take)(const struct log_line *line, void *context);
	void *context;
	size_t lines_done;
	uint64_t caller;
	bool after_return, seen_newline, needs_cleaning;
	size_t length;
	/* printk's limit is 1024 bytes. A longer line than fits here loses its middle. */
	char buffer[4096];
};

void line_reader_feed(struct line_reader *reader, const char *data, size_t size);
void line_reader_finish(struct line_reader *reader);

#endif
