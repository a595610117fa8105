/* Whether a failure is gone, when one run without it does not prove that. */
#ifndef PERFIDY_TRIAGE_SWEEP_H
#define PERFIDY_TRIAGE_SWEEP_H

#include "triage/replay.h"

/*
 * A switch point names an instruction of one build. So if the example has one, and @replay did not
 * show it, this tries each conflict of that step in its place, and updates @replay.
 */
int example_sweep(const struct example *example, struct harness *harness, struct replay *replay);

/* Replays until it shows, at most replay_patience() times, and then sweeps. */
int example_check(const struct example *example, struct harness *harness, struct replay *replay);

#endif
