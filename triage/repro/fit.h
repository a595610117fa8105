/*
 * A plain form does less than the guest did, and a claim holds only for what the guest did. These
 * say whether the difference could fail a correct kernel.
 */
#ifndef PERFIDY_TRIAGE_REPRO_FIT_H
#define PERFIDY_TRIAGE_REPRO_FIT_H

#include "triage/repro/writer.h"

/* What moves an event besides the hits that a program asks for. */
enum noise {
	NOISE_NONE,
	NOISE_OF_RUNNING, /* clocks, faults and the like: a task that does more only adds to it */
	NOISE_OF_SWITCHING, /* it also depends on how the tasks take turns */
};

enum noise noise_of(const struct writer *writer);

/* The bound that the kernel broke: -1 for the lower, 1 for the upper, 0 if that is not known. */
int broken_side(const struct writer *writer);

/* Whether the claim is about an amount that noise adds to. */
bool is_about_an_amount(const struct writer *writer);

/* The writer may still find the form unfit, by what the steps turn out to need. */
bool form_may_fit(struct writer *writer);

#endif
