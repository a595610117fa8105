/* A campaign's state as text for people. Colour goes only to a terminal, and not under NO_COLOR. */
#ifndef PERFIDY_CAMPAIGN_DISPLAY_H
#define PERFIDY_CAMPAIGN_DISPLAY_H

#include <stdio.h>

#include "fuzz/campaign/campaign.h"

/* Whether @out is a terminal that can redraw a line. */
bool is_terminal(FILE *out);

/* "45s", "12m03s", "8h05m" or "3d04h". The caller frees it. */
char *duration_text(double seconds);

/* "2025-01-31 23:59:59 CET". The caller frees it. */
char *date_text(time_t time);

/* "1m02s of 10m00s (10%), 3100 programs". The caller frees it. */
char *start_progress_text(const struct start *start);

/* "died on HOST at DATE: REASON", or "running on HOST since DATE". The caller frees it. */
char *start_state_text(const struct start *start);

void print_finding(FILE *out, const struct finding *finding);

/* @details adds each rule's share of tight checks, each worker and the earlier starts. */
void print_summary(FILE *out, const struct campaign *campaign, const struct summary *summary,
		   bool details);

#endif
