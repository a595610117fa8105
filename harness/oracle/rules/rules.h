/* The rules. Each holds a block's observations against the model, which it only reads. */
#ifndef PERFIDY_RULES_RULES_H
#define PERFIDY_RULES_RULES_H

#include "harness/oracle/rules/judge.h"

void check_contract(struct judge *judge);
void check_statements(struct judge *judge); /* it needs no model */
void check_listings(struct judge *judge);
void check_transparent(struct judge *judge);
void check_record(struct judge *judge);
void check_record_times(struct judge *judge);
void check_bpf(struct judge *judge);
void check_scope(struct judge *judge);
void check_read(struct judge *judge);
void check_count(struct judge *judge);
void check_sample_fields(struct judge *judge);
void check_sample_laws(struct judge *judge);
void check_callchain(struct judge *judge);
void check_sideband(struct judge *judge);
void check_textpoke(struct judge *judge);
void check_polls(struct judge *judge);
void check_notify(struct judge *judge);
void check_refresh_counts(struct judge *judge);
void check_restore(struct judge *judge);
void check_throttling(struct judge *judge);
void check_pages(struct judge *judge);
void check_rdpmc(struct judge *judge);
void check_counter_samples(struct judge *judge);

/* By a known defect, the times that a counter's PMI takes down may be too large. */
bool times_may_be_torn(struct judge *judge, const struct event *event);

/* These two take the counts that check_read() has just seen. */
void check_ledgers(struct judge *judge);
void check_twins(struct judge *judge);

/* A run that did not end. */
struct hang {
	const struct program *program;
	const char *console;
	/* Numbers of steps: that the model followed, that ended, and that the guest began. */
	unsigned int followed, ended, started;
};

/* These two look at the run as a whole. */
void check_console(struct judge *judge, const struct program *program, const char *console);
void check_hang(struct judge *judge, const struct hang *hang);

#endif
