#include "fuzz/generator/expressions.h"

#include <string.h>

#include "fuzz/generator/sites.h"
#include "harness/program/target.h"

#define MAX_OPERANDS 16

struct operands {
	struct operand {
		const char *name;
		int length;
		bool is_string;
	} list[MAX_OPERANDS];
	unsigned int count;
};

/* From "NAME:n NAME:s", as in the facts, or "NAME=FETCH:TYPE", as in a definition. */
static void find_operands(const char *words, struct operands *operands)
{
	while (*(words += strspn(words, " ")) && operands->count < MAX_OPERANDS) {
		size_t length = strcspn(words, " ");

		operands->list[operands->count++] =
			(struct operand){ words, strcspn(words, ":= "),
					  (length > 2 && !strncmp(words + length - 2, ":s", 2)) ||
						  memmem(words, length, "string", 6) };
		words += length;
	}
}

static bool is_named(const struct operand *operand, const char *name)
{
	return !strncmp(operand->name, name, operand->length) && !name[operand->length];
}

static int64_t draw_constant(struct builder *builder, const struct operand *operand)
{
	if (is_named(operand, "which"))
		return PICK(builder, 7, 7, 7, 6, 8);
	if (is_named(operand, "ret"))
		return PICK(builder, -22, -22, -23, -21, 0, 1);
	if (is_named(operand, "__syscall_nr") || is_named(operand, "id"))
		return PICK(builder, 110, 140, 140);
	return chance(builder, 95) ? rng_between(builder->rng, 0, USUAL_ARGUMENTS) :
				     PICK(builder, -1, 255, 1LL << 32);
}

/* A list may name only CPUs that the guest could have. */
static void append_cpu_list(struct builder *builder, char *filter)
{
	text_append(filter, " %s ", PICK_TEXT(builder, "==", "==", "!=", "!=", "&", "&", "<"));
	text_append(filter, "CPUS{%s}", PICK_TEXT(builder, "0", "0", "0-N", "0-1", "1", ","));
}

static void append_predicate(struct builder *builder, const struct operands *operands, char *filter)
{
	static const struct operand common[] = {
		{ "common_pid", 10 }, { "CPU", 3 },	     { "COMM", 4, true },
		{ "comm", 4, true },  { "common_type", 11 }, { "common_flags", 12 },
	};
	const struct operand *operand = &RNG_PICK(builder->rng, common);
	const char *relation;

	/* The last field of a syscall's tracepoint is the one that differs between hits. */
	if (operands->count && chance(builder, 78))
		operand = &operands->list[chance(builder, 45) ?
						  operands->count - 1 :
						  rng_below(builder->rng, operands->count)];
	text_append(filter, "%.*s", operand->length, operand->name);
	if (operand->is_string) {
		relation = PICK_TEXT(builder, "==", "!=", "~", "~", "~", "~");
		text_append(filter, " %s \"%s\"", relation,
			    PICK_TEXT(builder, "init", "init", "in*", "*it", "*it", "*ni*",
				      "i?i[st]", "*", "!init", "!*or", "actor", "a*r", "*t",
				      "*in*t", "[a-h]*", "ini", "/*", "/init", "*1", "text", ""));
		return;
	}
	relation = PICK_TEXT(builder, "==", "==", "!=", "!=", "<", "<=", ">", ">=", "&");
	if (chance(builder, is_named(operand, "CPU") ? 50 : 5))
		append_cpu_list(builder, filter);
	else if (chance(builder, 2))
		text_append(filter, ".function %s %s", relation,
			    PICK_TEXT(builder, "schedule", "schedule", "0xffffffff81000000", "1",
				      "1x", "missing", "99999999999999999999999999"));
	else
		text_append(filter, " %s %ld", relation, draw_constant(builder, operand));
}

static void append_expression(struct builder *builder, const struct operands *operands,
			      char *filter, int terms)
{
	int depth = 0;

	while (terms--) {
		for (; depth < 3 && chance(builder, 20); depth++)
			text_append(filter, "%s", PICK_TEXT(builder, "(", "!("));
		append_predicate(builder, operands, filter);
		for (; depth && (!terms || chance(builder, 40)); depth--)
			text_append(filter, ")");
		if (terms)
			text_append(filter, " %s ", PICK_TEXT(builder, "&&", "||"));
	}
}

/* For PMUs that trace instructions. The others parse it, and then refuse. */
static void append_address_filter(struct builder *builder, char *filter)
{
	const char *action = PICK_TEXT(builder, "filter", "start", "stop");

	text_append(filter, "%s %s", action,
		    PICK_TEXT(builder, "0/4096@" TARGET_PATH, "0x180@" TARGET_PATH,
			      "0xffffffff81000000/0x1000", "0xffffffff81000000"));
}

void draw_filter(struct builder *builder, const struct step *open, char *filter)
{
	const struct named_source *tracepoint =
		source_find(&builder->facts->tracepoints, open->text);
	struct operands operands = { 0 };

	text_set(filter, "");
	if (open->op == OP_OPEN && theme_of_source(open) == THEME_PMU) {
		append_address_filter(builder, filter);
		return;
	}
	find_operands(tracepoint ? tracepoint->fields : site_of(builder, open)->fetch, &operands);
	append_expression(builder, &operands, filter, PICK(builder, 1, 1, 1, 2, 2, 3, 4));
}

static void append_location(struct builder *builder, struct step *define, bool in_memory)
{
	const char *special = define->probe_type == TYPE_UPROBE ?
				      PICK_TEXT(builder, "@0x30000000", "@+0x81", "@+0x100",
						"@0x10000080", "@+0x1000") :
				      PICK_TEXT(builder, "@jiffies", "@linux_banner+1", "$arg1",
						"$arg2", "$arg*", "$stack2", "@0xffffffff81000000");

	if (define->probe_type != TYPE_UPROBE && chance(builder, 15)) { /* by BTF */
		text_append(define->fetch, "%s",
			    PICK_TEXT(builder, "regs", "regs->si", "regs->si", "regs->di",
				      "regs->bx", "regs->missing"));
	} else if (define->probe_type > TYPE_PMU && chance(builder, 95)) { /* it has no registers */
		text_append(define->fetch, "%s",
			    PICK_TEXT(builder, "$arg1", "$arg1", "$arg2", "+104($arg1)",
				      "+112($arg1)", "$stack", "$stack0", "\\42", "@jiffies",
				      define->retprobe ? "$retval" : "$arg*"));
	} else if (chance(builder, 25)) {
		text_append(define->fetch, "%s", special);
	} else if (in_memory || chance(builder, 35)) {
		const char *offset =
			PICK_TEXT(builder, "+0", "+0", "+8", "-8", "+u0", "+16", "+104", "+112");

		text_append(
			define->fetch, "%s(%s)", offset,
			PICK_TEXT(builder, "%di", "%sp", "%ip", "$stack", "$stack0", "+0(%sp)"));
	} else {
		text_append(define->fetch, "%s",
			    PICK_TEXT(builder, "%di", "%si", "%ax", "%bx", "%ip", "%flags", "%r12",
				      "$stack", "$stack1", "$stack2", "\\42", "\\-300",
				      define->retprobe ? "$retval" : "%cx"));
	}
}

static void append_argument(struct builder *builder, struct step *define, int number)
{
	bool in_memory = chance(builder, 35);

	text_append(define->fetch, chance(builder, 85) ? "f%d=" : "", number);
	if (chance(builder, 12)) {
		text_append(define->fetch, "%s",
			    PICK_TEXT(builder, "$comm:string", "$comm", "\\\"text\":string"));
		return;
	}
	append_location(builder, define, in_memory);
	text_append(define->fetch, "%s",
		    in_memory ? PICK_TEXT(builder, ":string", ":ustring", ":u8[4]", ":x64[2]",
					  ":string[2]", ":b4@2/32", ":char[3]") :
				PICK_TEXT(builder, "", ":u8", ":u16", ":u32", ":u64", ":s8", ":s16",
					  ":s32", ":s64", ":x8", ":x16", ":x32", ":char", ":symbol",
					  ":symstr", ":b8@8/64"));
}

/* An eprobe's arguments are fields of the event under it, which it may filter too. */
static void draw_event_fields(struct builder *builder, struct step *define)
{
	AUTO_FREE char *name = xstrdup(define->text);
	const struct named_source *tracepoint;
	struct operands operands = { 0 };

	*strchr(name, '.') = ':';
	tracepoint = source_find(&builder->facts->tracepoints, name);
	find_operands(tracepoint ? tracepoint->fields : "", &operands);
	for (int nth = 1, count = PICK(builder, 0, 1, 1, 1, 2, 3); nth <= count && operands.count;
	     nth++) {
		const struct operand *field =
			&operands.list[chance(builder, 60) ?
					       operands.count - 1 :
					       rng_below(builder->rng, operands.count)];

		text_append(define->fetch, "f%d=$%.*s%s ", nth, field->length, field->name,
			    field->is_string ? ":string" :
					       PICK_TEXT(builder, "", "", ":u8", ":u32", ":u64",
							 ":s64", ":x64"));
	}
	if (chance(builder, 50)) {
		text_append(define->fetch, "if ");
		append_expression(builder, &operands, define->fetch, PICK(builder, 1, 1, 2));
	}
}

void draw_fetch(struct builder *builder, struct step *define)
{
	text_set(define->fetch, "");
	if (define->probe_type == TYPE_EPROBE) {
		draw_event_fields(builder, define);
		return;
	}
	for (int left = PICK(builder, 0, 1, 1, 2, 2, 3, 4); left; left--) {
		append_argument(builder, define, left);
		text_append(define->fetch, " ");
	}
	if (define->probe_type > TYPE_PMU) {
		text_append(define->fetch, "%s",
			    PICK_TEXT(builder, "", "arg=+104($arg1):u64",
				      define->retprobe ? "arg=$retval:s64" : "arg=$arg1"));
		return;
	}
	if (chance(builder, 15) && strlen(define->fetch) < MAX_TEXT / 2)
		text_append(define->fetch, "%s ",
			    define->probe_type == TYPE_UPROBE || chance(builder, 50) ?
				    PICK_TEXT(builder, "s=$stack2 t=+16(%sp)", "s=$stack t=%sp") :
			    define->retprobe ? "s=$retval:u32 t=%ax" :
					       "s=%si t=$arg2:u64");
	if (chance(builder, *define->fetch ? 30 : 85))
		text_append(define->fetch, "arg=%%di:u64");
}

/* In place of one word, or before it. */
static void splice(struct builder *builder, char *text, const char *mistake)
{
	size_t at = rng_below(builder->rng, strlen(text) + 1);
	char result[MAX_TEXT] = "";

	while (at && text[at - 1] != ' ')
		at--;
	text_append(result, "%.*s%s ", (int)at, text, mistake);
	text_append(result, "%s", text + at + (chance(builder, 60) ? strcspn(text + at, " ") : 0));
	text_set(text, result);
}

/* Ends @text after one of its words, or one word past its end. */
static void cut_short(struct builder *builder, char *text, const char *next_word)
{
	char *end = strchr(text + rng_below(builder->rng, strlen(text) + 1), ' ');

	if (end)
		memset(end, 0, strlen(end));
	else
		text_append(text, " %s", next_word);
}

void spoil_filter(struct builder *builder, char *filter)
{
	if (chance(builder, 30)) {
		cut_short(builder, filter, PICK_TEXT(builder, "&&", "||", "&& !", "&& ("));
		return;
	}
	if (chance(builder, 50)) {
		splice(builder, filter,
		       PICK_TEXT(builder, "(", ")", "!", "&&", "|", "~", "=", "\"x\"", "'x", "0x",
				 "-", "99999999999999999999999999", "CPUS", "CPUS{", "CPUS{}",
				 "CPUS{9-1}", "missing", "COMM"));
		return;
	}
	text_set(filter,
		 PICK_TEXT(builder, "", "0", "!", "COMM < \"a\"", "COMM == 1", "CPU ~ 1",
			   "CPU == \"a\"", "COMM.ustring == \"a\"", "COMM == CPUS{0}",
			   "CPU.function == schedule", "stacktrace == 1", "common_pid",
			   "common_pid ==", "common_pid == CPUS", "common_pid == CPUS{0",
			   "common_pid == CPUS{}", "common_pid == \"a\"", "common_pid ~ 1",
			   "common_pid == 1)", "(common_pid == 1", "COMM == \"a", "COMM & \"a\""));
}

void spoil_fetch(struct builder *builder, char *fetch)
{
	splice(builder, fetch,
	       PICK_TEXT(builder, "%zz", "$none", "$missing", "$retval", "$arg0", "$arg99", "$arg*",
			 "$stack9999", "$stackx", "$comm:u8", "+0($comm)", "@", "@0x", "@+1", "@+x",
			 "@missing", "+0(", "+(%di)", "+0(%di", "\\x", "\\-1", "\\\"x",
			 "\\1:string", "%di:u7", "%di:u8[2]", "+0(%di):u8[0]", "+0(%di):u8[65]",
			 "+0(%di):u8[2", "%di:string", "+0(%di):u8[2]x", "+0(%di):symstr[2]",
			 "%di:b0@0/8", "%di:b9@0/8", "=%di", "1=%di", "ip=%di", "a=%di a=%si",
			 "a=", "a", "$arg1:%pd", "$arg1:%pD", "%di:b8@0", "%di:b8@0/7", "%di:b8/8",
			 "$arg* $arg*", "$argx", "\\+1", "+0(\\\"x\")",
			 "a_name_that_is_longer_than_the_limit=%di"));
}
