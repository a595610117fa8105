#include "harness/oracle/calls/probe_command.h"

#include <ctype.h>
#include <string.h>

#include "harness/oracle/calls/pmu.h"
#include "harness/oracle/model/kstrtox.h"

#define KRETPROBE_MAXACTIVE_MAX 4096
#define MAX_EVENT_NAME_LEN 64
#define MAX_DEFINITIONS 4

struct definition {
	const char *name; /* "" if the kernel is to choose one */
	bool is_kprobe, on_return;
	const char *place; /* a file or a function; NULL for an address */
	uint64_t offset, ref_ctr_offset;
	const char *arguments;
	struct fetch fetch;
};

struct script {
	const struct model *model;
	struct call *call;
	enum command_file file;
	struct definition made[MAX_DEFINITIONS];
	unsigned int count;
};

/* These two give false, as the kernel reads no further. */
static bool refuse(const struct script *script, int error, const char *fault)
{
	fails_if(script->call, true, error, fault);
	may_fail_if(script->call, true, EINVAL);
	return false;
}

static bool give_up(const struct script *script)
{
	unspecified_if(script->call, true, CAUSE_UNMODELLED_ARGUMENT);
	return false;
}

static bool take_return_suffix(char *site, struct definition *definition)
{
	char *suffix = site;

	strsep(&suffix, "%");
	definition->on_return |= suffix != NULL;
	return !suffix || !strcmp(suffix, "return");
}

/* "PATH:OFFSET[%return][(REF_CTR_OFFSET)]" */
static bool read_uprobe(const struct script *script, char *site, struct definition *definition)
{
	static const char fault[] = "a bad place for a uprobe";
	char *offset = strrchr(site, ':'), *counter;

	if (!strchr(site, '/') || !offset || !isdigit((unsigned char)offset[1]))
		return refuse(script, EINVAL, fault);
	*offset++ = '\0';
	if (!strcmp(site, "/missing") || !strcmp(site, "/proc"))
		return refuse(script, site[1] == 'm' ? ENOENT : EINVAL, fault);
	if (!is_guest_file(site))
		return give_up(script);
	counter = offset;
	strsep(&counter, "(");
	if ((counter && (!ends_with(counter, ")") || kstrto(counter, strlen(counter) - 1, false,
							    &definition->ref_ctr_offset))) ||
	    !take_return_suffix(offset, definition) ||
	    kstrto(offset, strlen(offset), false, &definition->offset))
		return refuse(script, EINVAL, fault);
	definition->place = strcmp(site, OVERLAY_PATH) ? site : TARGET_PATH;
	return true;
}

/* "ADDRESS" or "SYMBOL[+OFFSET][%return]" */
static bool read_kprobe(const struct script *script, char *site, struct definition *definition)
{
	static const char fault[] = "a bad place for a kprobe";
	char *offset;

	if (!kstrto(site, strlen(site), false, &definition->offset)) {
		unspecified_if(script->call, true, CAUSE_UNMODELLED_SOURCE);
		return true;
	}
	if ((strchr(site, '/') && strchr(site, ':')) || !take_return_suffix(site, definition))
		return refuse(script, EINVAL, fault);
	offset = strpbrk(site, "+-");
	if (offset && (kstrto(offset, strlen(offset), true, &definition->offset) ||
		       definition->offset > UINT32_MAX))
		return refuse(script, EINVAL, fault);
	if (offset)
		*offset = '\0';
	definition->place = site;
	check_kprobe(script->model, script->call, site, definition->offset, definition->on_return);
	return true;
}

/* "p", or "r[MAXACTIVE]". A uprobe with more than the letter gets a name of the kernel's choice. */
static bool read_kind(const struct script *script, const char *kind, struct definition *definition)
{
	uint64_t maxactive;

	definition->on_return = *kind == 'r';
	if (*kind != 'p' && *kind != 'r')
		return script->file == DYNAMIC_EVENTS && *kind != 'x' ?
			       give_up(script) :
			       refuse(script, EINVAL, "an unknown kind of probe");
	if (!kind[1])
		return true;
	if (!definition->is_kprobe || !isdigit((unsigned char)kind[1]))
		return give_up(script);
	if (!definition->on_return || kstrto(kind + 1, strlen(kind + 1), false, &maxactive) ||
	    !maxactive || maxactive > KRETPROBE_MAXACTIVE_MAX)
		return refuse(script, EINVAL, "a bad maxactive");
	return true;
}

/* An ENDBR may come before a function's entry, and the next function after its end. */
static enum maybe is_at_entry(const struct facts *facts, const struct definition *definition)
{
	if (!definition->place || definition->offset == ENDBR_SIZE ||
	    (definition->offset &&
	     definition->offset >= symbols_size(&facts->symbols, definition->place)))
		return MAYBE;
	return surely(!definition->offset);
}

static bool read_arguments(const struct script *script, struct definition *definition)
{
	struct fetch_site site = { .btf = definition->is_kprobe ?
						  btf_of_function(script->model->facts,
								  definition->place) :
						  NO_BTF,
				   .in_kernel = definition->is_kprobe,
				   .on_return = definition->on_return,
				   .at_entry = is_at_entry(script->model->facts, definition) };

	fetch_parse(&definition->fetch, definition->arguments, site);
	may_fail_if(script->call, definition->fetch.may_be_refused, ENOENT);
	unspecified_if(script->call, definition->fetch.is_lost && !definition->fetch.error,
		       CAUSE_UNMODELLED_ARGUMENT);
	if (definition->fetch.error)
		return refuse(script, definition->fetch.error, "a bad fetch argument");
	/* Without CONFIG_MODULES, register_trace_kprobe() takes any such probe for a module's. */
	if (definition->fetch.lacks_symbol && !definition->fetch.is_lost &&
	    symbols_address(&script->model->facts->symbols, "find_module"))
		return refuse(script, ENOENT, "fetching from no symbol");
	return !definition->fetch.is_lost;
}

/* A call with no parameters has several names, and BTF may have its return type under another. */
static bool may_differ_by_btf(const struct fetch *a, const struct fetch *b)
{
	for (unsigned int i = 0; i < a->count; i++) {
		if (a->args[i].typed_by != b->args[i].typed_by)
			return true;
	}
	return false;
}

/* Follows trace_probe_compare_arg_type(), as far as names and sizes tell. */
static bool have_other_arguments(const struct fetch *a, const struct fetch *b)
{
	for (unsigned int i = 0; i < a->count && a->count == b->count; i++) {
		const struct fetch_arg *one = &a->args[i], *other = &b->args[i];

		if (strcmp(one->name, other->name) != 0 || one->kind != other->kind ||
		    one->size != other->size || one->count != other->count)
			return true;
	}
	return a->count != b->count;
}

/* Follows append_trace_kprobe() and append_trace_uprobe(): a name may have several places. */
static bool may_join(const struct script *script, const struct definition *new,
		     const struct definition *old)
{
	static const char fault[] = "a name that is taken";
	bool is_there = new->place && old->place && !strcmp(new->place, old->place) &&
			new->offset == old->offset;

	if (is_there && !new->is_kprobe &&new->ref_ctr_offset != old->ref_ctr_offset)
		return refuse(script, EINVAL, "a second ref_ctr_offset for one instruction");
	if (strcmp(new->name, old->name) != 0)
		return true;
	if (!*new->name || !new->place || !old->place)
		return give_up(script);
	if (new->is_kprobe != old->is_kprobe || new->on_return != old->on_return ||
	    have_other_arguments(&new->fetch, &old->fetch) ||
	    (is_there && !strcmp(new->arguments, old->arguments)))
		return refuse(script, EEXIST, fault);
	/* Their types may differ in how they are printed. */
	may_fail_if(script->call,
		    strchr(new->arguments, ':') && strcmp(new->arguments, old->arguments), EEXIST);
	may_fail_if(script->call, may_differ_by_btf(&new->fetch, &old->fetch), EEXIST);
	return true;
}

/* Follows validate_ref_ctr_offset(), for the probes of earlier steps. */
static bool fits_defined_uprobes(const struct script *script, const struct definition *new)
{
	for (const struct source *probe = script->model->probes;
	     probe < script->model->probes + MAX_PROBES; probe++) {
		if (!probe->key || probe->kind != SOURCE_UPROBE || new->is_kprobe)
			continue;
		if (target_offset(probe->target) == new->offset &&
		    target_is_i386(probe->target) == !strcmp(new->place, I386_PATH) &&
		    semaphore_offset(probe->semaphore) != new->ref_ctr_offset)
			return refuse(script, EINVAL,
				      "a second ref_ctr_offset for one instruction");
	}
	return true;
}

static bool create(struct script *script, const char *kind, const char *name, char *rest)
{
	struct definition *new = &script->made[script->count];
	char *site = strsep(&rest, " ");

	if (script->count == MAX_DEFINITIONS)
		return give_up(script);
	if (!site || !*site)
		return refuse(script, EINVAL, "a probe without a place");
	*new = (struct definition){ .name = name,
				    .arguments = rest ?: "",
				    .is_kprobe = script->file == KPROBE_EVENTS };
	new->is_kprobe |=
		script->file == DYNAMIC_EVENTS && !(strchr(site, '/') && strchr(site, ':'));
	if (!read_kind(script, kind, new) ||
	    !(new->is_kprobe ? read_kprobe : read_uprobe)(script, site, new))
		return false;
	if (*name && (!is_good_name(name, strlen(name)) || strlen(name) >= MAX_EVENT_NAME_LEN))
		return refuse(script, EINVAL, "a bad name for a probe");
	if (!read_arguments(script, new) || !fits_defined_uprobes(script, new))
		return false;
	for (const struct definition *old = script->made; old < new; old++) {
		if (!may_join(script, new, old))
			return false;
	}
	script->count++;
	return true;
}

/* Follows trace_kprobe_match_command_head(): only the kernel's own spelling of a place matches. */
static enum maybe is_described_by(const struct definition *probe, const char *rest)
{
	size_t length = rest ? strcspn(rest, " ") : 0;
	AUTO_FREE char *place = NULL;

	if (!length)
		return rest && *rest ? MAYBE : YES;
	if (!probe->is_kprobe)
		return MAYBE;
	if (!probe->place)
		return starts_with(rest, "0x") ? MAYBE : NO;
	place = probe->offset ? xasprintf("%s+%u", probe->place, (unsigned int)probe->offset) :
				xstrdup(probe->place);
	if (length != strlen(place) || !starts_with(rest, place))
		return NO;
	rest += length + strspn(rest + length, " ");
	if (!*rest)
		return YES;
	/* The kernel names an argument that has no name, and rewrites "$arg". */
	return probe->fetch.count == 1 && strchr(rest, '=') && !strstr(rest, "$arg") &&
			       !strcmp(rest, probe->arguments) ?
		       YES :
		       MAYBE;
}

/* Follows dyn_event_release(). */
static bool release(struct script *script, const char *name, const char *rest)
{
	unsigned int kept = 0;
	enum maybe found = NO;

	for (unsigned int i = 0; i < script->count; i++) {
		enum maybe matches = strcmp(script->made[i].name, name) ?
					     NO :
					     is_described_by(&script->made[i], rest);

		found = MAX(found, matches);
		if (matches == NO)
			script->made[kept++] = script->made[i];
	}
	if (!*name)
		return give_up(script);
	if (kept == script->count)
		return refuse(script, ENOENT, "removing a probe that is not there");
	script->count = kept;
	may_fail_if(script->call, found == MAYBE, ENOENT);
	return true;
}

static bool run_line(struct script *script, char *line)
{
	const char *kind = strsep(&line, ":"), *group = strsep(&line, "/"),
		   *name = strsep(&line, " ");

	if (!group || !name || (line && *line == ' ' && line[1]))
		return give_up(script);
	return !strcmp(kind, "-") ? release(script, name, line) : create(script, kind, name, line);
}

/* The model has read the source from 6.12 on. */
void check_commands(const struct model *model, struct call *call, enum command_file file,
		    char *lines)
{
	struct script script = { .model = model, .call = call, .file = file };
	char *line;

	call->expected->is_promised = true;
	if (model->facts->version < KERNEL_VERSION(6, 12)) {
		call->expected->unknown = CAUSE_KERNEL_VERSION;
		return;
	}
	if (strpbrk(lines, "#\t\v\f\r") && !give_up(&script))
		return;
	while ((line = strsep(&lines, "\n")) && *line && run_line(&script, line))
		;
}
