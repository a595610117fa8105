#include "harness/oracle/model/uprobes.h"

/*
 * With enable_on_exec, trace_uprobe_filter_add() leaves the breakpoint to the next mmap. Only that,
 * or another uprobe, can have put it there.
 */
static bool is_surely_unarmed(const struct model *model, const struct event *event)
{
	if (!event->attr.enable_on_exec || !event->source.is_local || event->past.had_children ||
	    event->past.saw_exec || model->remappings || model->text_was_changed)
		return false;
	for_each_event(other, model) {
		if (other != event && source_is_uprobe(&other->source))
			return false;
	}
	/* A link that fails at a later site has set its earlier ones. */
	for_each_prog(prog, model) {
		if (multi_is_uprobe(prog->load->multi))
			return false;
	}
	for (int i = 0; i < MAX_PROBES; i++) {
		if (source_is_uprobe(&model->probes[i]))
			return false;
	}
	return true;
}

enum maybe uprobe_covers(const struct model *model, const struct event *event, int actor)
{
	enum maybe exists =
		child_exists(&event->children[is_cpu_event(event) ? event->ctx : actor]);

	if (!event->alive || (event->unknown[EVENT_ARMED] && is_surely_unarmed(model, event)))
		return NO;
	if (exists != NO)
		return model->injected || event->unknown[EVENT_ARMED] ? MAYBE : exists;
	/* The filter looks at hw.target, which stays when the event has left that task. */
	for (int other = 0; other < MAX_ACTORS; other++) {
		if (event->children[other].most != STATE_ABSENT &&
		    set_has(model->state.alive, other) &&
		    model->state.actors[other].memory == model->state.actors[actor].memory)
			return MAYBE;
	}
	return NO;
}

enum maybe link_covers(const struct model *model, const struct prog *prog, int actor)
{
	const struct direct_link *link = &prog->link;

	if (!link->attached)
		return NO;
	if (multi_is_kprobe(prog->load->multi))
		return YES;
	if (link->task != PID_ALL &&
	    model->state.actors[link->task].process != model->state.actors[actor].process)
		return NO;
	return model->injected || link->may_miss ? MAYBE : YES;
}

void find_links_without_leader(struct model *model)
{
	for_each_prog(prog, model) {
		struct direct_link *link = &prog->link;

		if (!link->attached || link->task == PID_ALL || !multi_is_uprobe(prog->load->multi))
			continue;
		if (!set_has(model->state.alive, model->state.actors[link->task].process))
			link->may_miss |= model_imitates(model, MULTI_UPROBE_NEEDS_LEADER);
	}
}

void drop_breakpoints(struct model *model)
{
	for_each_event(event, model) {
		if (event->alive && event->source.kind == SOURCE_UPROBE &&
		    model_imitates(model, DONTNEED_DROPS_UPROBE))
			event_forget(event, EVENT_ARMED, CAUSE_KNOWN_DEFECT);
	}
	for_each_prog(prog, model) {
		if (prog->link.attached && multi_is_uprobe(prog->load->multi))
			prog->link.may_miss |= model_imitates(model, DONTNEED_DROPS_UPROBE);
	}
	model->text_drops++;
}

/* One that the model cannot place may be anywhere. */
static bool hooks(const struct source *source, int target)
{
	return source_is_uprobe(source) && source->on_return &&
	       (target == NONE || source->kind != SOURCE_UPROBE || source->target == target);
}

bool may_hook_return(const struct model *model, int target)
{
	for_each_event(event, model) {
		if (hooks(&event->source, target))
			return true;
	}
	for_each_linked_site(site, model) {
		if (hooks(&site->source, target))
			return true;
	}
	return false;
}

bool may_hook_returns(const struct model *model)
{
	return may_hook_return(model, NONE);
}

enum maybe return_is_hooked(const struct model *model, const struct hit *hit)
{
	enum maybe hooked = NO;

	for_each_event(event, model) {
		if (event->source.kind == SOURCE_UPROBE && event->source.target == hit->target)
			hooked = MAX(hooked, event->now.racing ?
						     MAYBE :
						     uprobe_covers(model, event, hit->actor));
	}
	for_each_prog(prog, model) {
		/* A session may decline the return. */
		enum maybe covers =
			prog->link.is_session ? MAYBE : link_covers(model, prog, hit->actor);

		for_each_site(site, &prog->link) {
			if (prog->link.attached && site->source.target == hit->target)
				hooked = MAX(hooked, MAX(MAYBE, covers));
		}
	}
	return hooked;
}
