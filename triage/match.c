#include "triage/match.h"

#include <inttypes.h>

#include "harness/base/log.h"

enum frame_match {
	FRAME_UNKNOWN,
	FRAME_DIFFERS,
	FRAME_AMBIGUOUS,
	FRAME_FOUND
};

/* Goes by name, size and offset, so that a randomized kernel base does not matter. */
static enum frame_match find_frame(const struct vmlinux *vmlinux, const struct console_frame *frame,
				   uint64_t *address)
{
	const struct vmlinux_symbol *const *named;
	enum frame_match match = FRAME_UNKNOWN;
	size_t count = vmlinux_named(vmlinux, frame->function, &named), found = 0;

	for (size_t i = 0; i < count; i++) {
		if (!named[i]->code)
			continue;
		match = FRAME_DIFFERS;
		if (!vmlinux_has_size(vmlinux, named[i], frame->size))
			continue;
		/* A return address lies just past the call, which may be in another line. */
		*address = named[i]->address + frame->offset - (!frame->exact && frame->offset);
		found++;
	}
	return !found ? match : found > 1 ? FRAME_AMBIGUOUS : FRAME_FOUND;
}

static bool in_image(const struct console_frame *frame)
{
	return !frame->module && frame->size && frame->offset <= frame->size;
}

bool match_frame(const struct vmlinux *vmlinux, const struct console_frame *frame,
		 uint64_t *address)
{
	return in_image(frame) && find_frame(vmlinux, frame, address) == FRAME_FOUND;
}

#define mismatch(vmlinux, origin, format, ...)                                            \
	log_error(EINVAL, "%s is not the kernel of %s: " format, (vmlinux)->path, origin, \
		  __VA_ARGS__)

static int check_frames(const struct vmlinux *vmlinux, const struct console_report *report,
			const char *origin)
{
	size_t known = 0, unknown = 0;
	const char *stranger = NULL;
	uint64_t address;

	for (size_t i = 0; i < report->frame_count; i++) {
		const struct console_frame *frame = &report->frames[i];
		/* A log that is cut short may end in the middle of a size. */
		bool doubtful = report->truncated && i + 1 == report->frame_count;
		enum frame_match match = find_frame(vmlinux, frame, &address);

		if (!in_image(frame) || doubtful || starts_with(frame->function, "bpf_prog_"))
			continue;
		if (match == FRAME_DIFFERS)
			return mismatch(vmlinux, origin, "its %s is not %#x bytes long",
					frame->function, frame->size);
		if (match == FRAME_UNKNOWN && !unknown++)
			stranger = frame->function;
		known += match != FRAME_UNKNOWN;
	}
	/* A few names may be data, generated code, or garbled on the way. */
	return unknown > known ? mismatch(vmlinux, origin, "it has no function %s", stranger) : 0;
}

int match_report(const struct vmlinux *vmlinux, const struct console_report *report,
		 const char *origin)
{
	if (report->release) {
		AUTO_FREE char *ours = xasprintf("%s %s ", vmlinux->release, vmlinux->version);
		AUTO_FREE char *theirs = xasprintf("%s %s ", report->release, report->version);

		if (!starts_with(ours, theirs))
			return mismatch(vmlinux, origin, "it is \"%s %s\", not \"%s %s\"",
					vmlinux->release, vmlinux->version, report->release,
					report->version);
	}
	if (report->build_id && vmlinux->build_id &&
	    !starts_with(report->build_id, vmlinux->build_id))
		return mismatch(vmlinux, origin, "its build id is %s, not %s", vmlinux->build_id,
				report->build_id);
	return check_frames(vmlinux, report, origin);
}

int match_symbols(const struct vmlinux *vmlinux, const struct symbols *guest, const char *origin)
{
	if (!guest->count)
		return log_error(EINVAL, "%s: no symbols to check %s against", origin,
				 vmlinux->path);
	for (const struct symbol *symbol = guest->list; symbol < guest->list + guest->count;
	     symbol++) {
		const struct vmlinux_symbol *const *named;
		size_t left = vmlinux_named(vmlinux, symbol->name, &named);

		while (left && named[left - 1]->address != symbol->address)
			left--;
		if (!left)
			return mismatch(vmlinux, origin, "it has no %s at %#" PRIx64, symbol->name,
					symbol->address);
	}
	return 0;
}
