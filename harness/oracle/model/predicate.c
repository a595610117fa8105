#include "harness/oracle/model/predicate.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "harness/oracle/model/kstrtox.h"
#include "harness/oracle/model/variants.h"
#include "harness/program/fields.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NUMBER_LIMIT 24

/* The kinds of the fields that every event has, although they are not in its record. */
enum {
	TRACED_CPU = 'c',
	TRACED_COMM = 'm'
};

enum relation {
	OP_GLOB,
	OP_NE,
	OP_EQ,
	OP_LE,
	OP_LT,
	OP_GE,
	OP_GT,
	OP_BAND,
	NR_RELATIONS
};

struct predicate {
	struct filter *filter;
	struct traced_field field;
	enum relation relation;
	bool is_ustring;
};

bool filter_take(struct filter *filter, const char *word)
{
	filter->at += strspn(filter->at, " \t\n\v\f\r");
	if (!starts_with(filter->at, word))
		return false;
	filter->at += strlen(word);
	return true;
}

static enum maybe refuse(struct filter *filter, const char *fault)
{
	filter->result.fault = fault;
	return MAYBE;
}

static enum maybe lose_track(struct filter *filter, enum cause cause)
{
	filter->result.unsure = cause;
	filter->is_lost = true;
	return MAYBE;
}

static bool imitates(struct filter *filter, enum variant variant)
{
	filter->result.variants_met |= VARIANT(variant);
	return filter->subject->variants & VARIANT(variant);
}

/* The model has read the source from 6.12 on. */
static bool may_lack_syntax(const struct filter *filter)
{
	return filter->subject->facts->version < KERNEL_VERSION(6, 12);
}

static bool find_in(const char *layout, const char *name, struct traced_field *field)
{
	while (next_traced_field(&layout, field)) {
		if (!strcmp(field->name, name))
			return true;
	}
	return false;
}

/* Follows trace_find_event_field(). */
static bool take_field(struct filter *filter, struct traced_field *field)
{
	static const char generic[] =
		" 0:4:c:CPU 0:4:c:cpu 0:8:m:COMM 0:8:m:comm 0:2:u:common_type"
		" 2:1:u:common_flags 3:1:u:common_preempt_count 4:4:i:common_pid";
	static const char newer[] = " 0:4:c:common_cpu 0:8:n:stacktrace 0:8:n:STACKTRACE";
	AUTO_FREE char *name = xmemdup(filter->at, strspn(filter->at, WORD_CHARACTERS "_"));
	const char *layout = filter->subject->layout;

	filter->at += strlen(name);
	if (!layout)
		lose_track(filter, CAUSE_UNMODELLED_SOURCE);
	else if (find_in(layout, name, field) || find_in(generic, name, field))
		return true;
	else if (!find_in(newer, name, field))
		refuse(filter, "a filter on an unknown field");
	else if (may_lack_syntax(filter))
		lose_track(filter, CAUSE_KERNEL_VERSION);
	return filter_goes_on(filter);
}

static bool is_string(const struct traced_field *field)
{
	return field->kind == TRACED_CHARS || field->kind == TRACED_DATA_LOC ||
	       field->kind == TRACED_POINTER || field->kind == TRACED_COMM;
}

static bool number_of(const struct predicate *predicate, uint64_t *value)
{
	const struct filter_subject *subject = predicate->filter->subject;
	const struct traced_field *field = &predicate->field;

	*value = subject->cpu;
	if (field->kind == TRACED_CPU)
		return subject->cpu != NONE;
	return subject->entry && field->size <= 8 && __builtin_popcount(field->size) == 1 &&
	       entry_get(subject->entry, field->offset, field->size, value);
}

/* The kernel cuts @number to the width of the field. */
static enum maybe compare(const struct predicate *predicate, uint64_t number, bool is_signed)
{
	unsigned int spare_bits = 64 - 8 * predicate->field.size;
	uint64_t value, sign = is_signed ? BIT(63) : 0;

	if (!number_of(predicate, &value))
		return MAYBE;
	value <<= spare_bits;
	number <<= spare_bits;
	if (predicate->relation == OP_BAND)
		return surely(value & number &&
			      !(predicate->field.kind == TRACED_CPU &&
				imitates(predicate->filter, CPU_FILTER_LACKS_AND)));
	if (value == number)
		return surely(predicate->relation == OP_EQ || predicate->relation == OP_LE ||
			      predicate->relation == OP_GE);
	if ((value ^ sign) < (number ^ sign))
		return surely(predicate->relation == OP_NE || predicate->relation == OP_LE ||
			      predicate->relation == OP_LT);
	return surely(predicate->relation == OP_NE || predicate->relation == OP_GE ||
		      predicate->relation == OP_GT);
}

static enum maybe apply_number(struct predicate *predicate)
{
	struct filter *filter = predicate->filter;
	const char *text = filter->at;
	size_t length = 1 + strspn(text + 1, WORD_CHARACTERS);
	bool is_signed = predicate->field.kind != TRACED_UNSIGNED;
	uint64_t number;

	filter->at += length;
	if (is_string(&predicate->field) || predicate->relation == OP_GLOB)
		return refuse(filter, "a filter with the wrong kind of operand");
	if (predicate->field.kind == TRACED_OTHER)
		return lose_track(filter, CAUSE_UNMODELLED_SOURCE);
	if (length >= NUMBER_LIMIT || kstrto(text, length, is_signed, &number))
		return refuse(filter, "a filter with a bad number");
	return compare(predicate, number, is_signed);
}

/* NULL if it is not known. */
static char *string_of(const struct predicate *predicate)
{
	const struct filter_subject *subject = predicate->filter->subject;
	const struct entry *entry = subject->entry;
	size_t offset = predicate->field.offset, size = predicate->field.size;
	uint64_t word;

	if (predicate->field.kind == TRACED_COMM)
		return xstrdup(subject->comm);
	if (!entry || predicate->field.kind == TRACED_POINTER)
		return NULL;
	if (predicate->field.kind == TRACED_DATA_LOC) {
		if (!entry_get(entry, offset, 4, &word))
			return NULL;
		offset = word & 0xffff;
		size = word >> 16;
	}
	for (size_t i = 0; i < size && entry_get(entry, offset + i, 1, &word); i++) {
		if (!word)
			return xmemdup(entry->bytes + offset, i);
	}
	return NULL;
}

/* Follows filter_parse_regex() and glob_match(), which has no "[^" and no named classes. */
static enum maybe matches_glob(const struct predicate *predicate, const char *glob,
			       const char *string)
{
	bool is_suffix = *glob == '*' && glob[1] && !strpbrk(glob + 1, "*?[\\");
	bool matches = !fnmatch(glob, string, 0);

	if (strstr(glob, "[^") || strstr(glob, "[[") || ends_with(glob, "\\") ||
	    (isdigit((unsigned char)*glob) && strpbrk(glob, "*?[\\")))
		return MAYBE;
	return surely(matches && !(is_suffix && predicate->field.kind != TRACED_DATA_LOC &&
				   imitates(predicate->filter, SUFFIX_GLOB_FAILS)));
}

static enum maybe apply_string(struct predicate *predicate)
{
	struct filter *filter = predicate->filter;
	const char *end = strchr(filter->at + 1, *filter->at);
	AUTO_FREE char *pattern = end ? xmemdup(filter->at + 1, end - filter->at - 1) : NULL;
	AUTO_FREE char *string = NULL;

	if (predicate->field.kind == TRACED_OTHER)
		return lose_track(filter, CAUSE_UNMODELLED_SOURCE);
	if (predicate->relation > OP_EQ || !is_string(&predicate->field) || !pattern)
		return refuse(filter, "a filter with the wrong kind of operand");
	filter->at = end + 1;
	if (predicate->field.kind == TRACED_POINTER && !predicate->is_ustring)
		filter->result.reads_kernel_string = true;
	string = string_of(predicate);
	if (!string)
		return MAYBE;
	if (predicate->relation != OP_GLOB)
		return surely(!strcmp(string, pattern) == (predicate->relation == OP_EQ));
	return *pattern == '!' ? maybe_not(matches_glob(predicate, pattern + 1, string)) :
				 matches_glob(predicate, pattern, string);
}

/* A list of more than one CPU equals no number. */
static enum maybe apply_cpus(struct predicate *predicate, uint64_t first, uint64_t last)
{
	uint64_t value;

	if (first == last) {
		predicate->relation = predicate->relation == OP_NE ? OP_NE : OP_EQ;
		return compare(predicate, first, false);
	}
	if (!number_of(predicate, &value))
		return MAYBE;
	if (predicate->relation != OP_BAND)
		return surely(predicate->relation == OP_NE);
	value = (uint32_t)value;
	if (value >= predicate->filter->subject->facts->cpus)
		return value > last && value > UINT16_MAX ? NO : MAYBE;
	return surely(value >= first && value <= last);
}

/* Follows cpulist_parse(), for "N" and "N-M". The kernel may allow for more CPUs than it has. */
static enum maybe apply_cpu_list(struct predicate *predicate)
{
	struct filter *filter = predicate->filter;
	const char *end = strchr(filter->at, '}'), *list = filter->at + 1;
	bool has_relation = predicate->relation == OP_NE || predicate->relation == OP_EQ ||
			    predicate->relation == OP_BAND;
	uint64_t first, last;
	char *rest;

	if (may_lack_syntax(filter) || predicate->field.kind == TRACED_OTHER)
		return lose_track(filter, CAUSE_KERNEL_VERSION);
	if (is_string(&predicate->field) || !has_relation || *filter->at != '{' || !end ||
	    end == list)
		return refuse(filter, "a filter with a bad list of CPUs");
	filter->at = end + 1;
	first = last = strtoul(list, &rest, 10);
	if (*rest == '-' && isdigit((unsigned char)rest[1]))
		last = strtoul(rest + 1, &rest, 10);
	if (rest != end || !isdigit((unsigned char)*list)) {
		filter->result.unsure = CAUSE_UNMODELLED_FILTER;
		return MAYBE;
	}
	if (first > last)
		return refuse(filter, "a filter with a bad list of CPUs");
	if (last >= filter->subject->facts->cpus)
		filter->result.unsure = CAUSE_KERNEL_VERSION;
	return apply_cpus(predicate, first, last);
}

/* The symbol table that the guest sent has no data, and no modules. */
static enum maybe apply_function(struct predicate *predicate)
{
	struct filter *filter = predicate->filter;
	const struct symbols *symbols = &filter->subject->facts->symbols;
	bool is_number = isdigit((unsigned char)*filter->at);
	size_t length =
		is_number ? strspn(filter->at, WORD_CHARACTERS) : strcspn(filter->at, " \t");
	AUTO_FREE char *name = xmemdup(filter->at, length);
	uint64_t address = symbols_address(symbols, name), value;
	const struct symbol *function;

	filter->at += length;
	if (predicate->field.size != sizeof(long) ||
	    (predicate->relation != OP_EQ && predicate->relation != OP_NE) ||
	    (is_number && (kstrto(name, length, false, &address) || (int64_t)address >= 0)))
		return refuse(filter, "a filter with a bad function");
	function = symbols_at(symbols, address);
	if (!function)
		filter->result.unsure = CAUSE_UNMODELLED_FILTER;
	if (!function || is_string(&predicate->field) || !number_of(predicate, &value))
		return MAYBE;
	return surely((value >= function->address && value < function[1].address) ==
		      (predicate->relation == OP_EQ));
}

static bool take_suffix(struct filter *filter, const char *suffix)
{
	return starts_with(filter->at, suffix) && filter_take(filter, suffix);
}

enum maybe predicate_apply(struct filter *filter)
{
	static const char *const relations[] = { "~", "!=", "==", "<=", "<", ">=", ">", "&" };
	struct predicate predicate = { .filter = filter };
	bool is_function;

	if (!take_field(filter, &predicate.field))
		return MAYBE;
	if (*filter->at == '.' && may_lack_syntax(filter))
		return lose_track(filter, CAUSE_KERNEL_VERSION);
	predicate.is_ustring = take_suffix(filter, ".ustring");
	is_function = take_suffix(filter, ".function");
	while (predicate.relation < NR_RELATIONS &&
	       !filter_take(filter, relations[predicate.relation]))
		predicate.relation++;
	if (predicate.relation == NR_RELATIONS || !filter_take(filter, "") || !*filter->at)
		return refuse(filter, "an incomplete filter");
	if (is_function)
		return apply_function(&predicate);
	if (filter_take(filter, "CPUS"))
		return apply_cpu_list(&predicate);
	if (*filter->at == '"' || *filter->at == '\'')
		return apply_string(&predicate);
	if (*filter->at == '-' || isdigit((unsigned char)*filter->at))
		return apply_number(&predicate);
	return refuse(filter, "a filter with the wrong kind of operand");
}
