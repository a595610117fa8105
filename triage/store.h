/*
 * The findings of a campaign, in DIR/findings. Any number of workers, on any number of machines,
 * share it without locks: folders and files appear by rename, and each worker has its own counts.
 */
#ifndef PERFIDY_TRIAGE_STORE_H
#define PERFIDY_TRIAGE_STORE_H

#include "triage/finding.h"

struct finding_list {
	struct finding **items;
	size_t count;
	size_t damaged; /* left out, each with a message that names the file */
};

/*
 * One entry for each bug in the campaign folder @campaign: new ones first, then by title. Folders
 * that show the same bug are listed as the best of them, with the sum of their counts. A campaign
 * with no findings gives an empty list.
 */
int store_list(const char *campaign, struct finding_list *list);
void finding_list_free(struct finding_list *list);

#endif
