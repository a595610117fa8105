#include "harness/oracle/model/links.h"

#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/uprobes.h"
#include "harness/program/bpf.h"

/* From here down, the returns that a session has declined leave room for deeper ones. */
#define CROWDED_LEVEL 60

/* Follows uprobe_multi_link_handler() and kprobe_multi_link_handler(): 0 asks for the return. */
static void run_session(struct model *model, struct prog *prog, struct run run)
{
	struct session *session = &prog->sessions[MIN(hit_level(run.hit), SESSION_LEVELS - 1)];
	enum maybe declines;

	if (run.source->on_return) {
		run.runs = MIN(run.runs, session->returns);
		run.session = session->run ? exactly(SESSION_COOKIE(run.prog, session->run)) :
					     any_number(CAUSE_WHICH_HIT);
		prog_run(model, run);
		return;
	}
	declines = prog_run(model, run);
	session->returns = MIN(run.runs, maybe_not(declines));
	session->run = prog->now.last_is_known ? prog->runs + prog->now.count.low : 0;
	if (hit_level(run.hit) >= CROWDED_LEVEL && run.runs != NO) {
		range_add(&prog->now.count, between(0, 1));
		session->returns = MIN(session->returns, MAYBE);
		progs_may_run(model, prog->load->does & DOES_OUTPUT ? BIT(run.prog) : 0,
			      CAUSE_WHICH_HIT);
	}
}

static void run_link(struct model *model, struct prog *prog, const struct hit *hit)
{
	/* The link may be made after the hit. */
	enum maybe covers = MIN(link_covers(model, prog, hit->actor),
				races_with(model, OP_LINK_MULTI) ? MAYBE : YES);

	for_each_site(site, &prog->link) {
		enum maybe matches = source_matches(&site->source, hit);
		struct run run = { .prog = prog - model->progs,
				   .runs = MIN(matches, covers),
				   .hit = hit,
				   .source = &site->source,
				   .cookie = site->cookie };

		if (matches == NO)
			continue;
		if (prog->link.is_session) {
			run_session(model, prog, run);
		} else {
			run.session = any_number(CAUSE_UNMODELLED_ARGUMENT);
			prog_run(model, run);
		}
	}
}

void run_links(struct model *model, const struct hit *hit)
{
	for_each_prog(prog, model) {
		if (prog->link.attached)
			run_link(model, prog, hit);
	}
}

bool link_is_async(const struct direct_link *link)
{
	for_each_site(site, link) {
		if (source_is_async(&site->source))
			return true;
	}
	return false;
}
