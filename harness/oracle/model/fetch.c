#include "harness/oracle/model/fetch.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/oracle/model/kstrtox.h"
#include "harness/program/fields.h"

#define MAX_ARGSTR_LEN 63
#define MAX_ARRAY_LEN 64
#define PARAM_MAX_STACK 2048
#define PT_REGS_SP 152

/* In place of an errno: the kernel's answer rests on its BTF, or on what the model leaves out. */
#define UNSURE (-1)

bool is_good_name(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (!isalnum((unsigned char)name[i]) && name[i] != '_')
			return false;
	}
	return length && !isdigit((unsigned char)*name);
}

static int parse_register(struct fetch_arg *arg, const char *name)
{
	static const char *const pt_regs[] = {
		"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
		"cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss"
	};

	arg->op = FETCH_OP_REG;
	for (size_t i = 0; i < ARRAY_SIZE(pt_regs); i++) {
		arg->operand = 8 * i;
		if (!strcmp(name, pt_regs[i]))
			return 0;
	}
	return EINVAL;
}

static bool parse_decimal(const char *text, uint64_t *value)
{
	char *end;

	*value = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end;
}

/* Follows parse_probe_vars(). */
static int parse_variable(struct fetch_arg *arg, const char *name, struct fetch_site site)
{
	if (starts_with(name, "retval")) {
		arg->op = FETCH_OP_RETVAL;
		return !site.on_return ? EINVAL : strcmp(name, "retval") ? UNSURE : 0;
	}
	if (starts_with(name, "stack")) {
		arg->op = name[5] ? FETCH_OP_STACK : FETCH_OP_STACKP;
		return name[5] && (!parse_decimal(name + 5, &arg->operand) ||
				   (site.in_kernel && arg->operand > PARAM_MAX_STACK)) ?
			       EINVAL :
			       0;
	}
	if (!strcmp(name, "comm") || !strcmp(name, "COMM")) {
		arg->op = FETCH_OP_COMM;
		return 0;
	}
	arg->op = FETCH_OP_ARG;
	if (!starts_with(name, "arg") || !site.in_kernel || site.at_entry == NO ||
	    !parse_decimal(name + 3, &arg->operand) || --arg->operand >= PARAM_MAX_STACK)
		return EINVAL;
	return site.at_entry == YES ? 0 : UNSURE;
}

static int parse_address(struct fetch_arg *arg, const char *text, struct fetch_site site)
{
	arg->deref_count = 1;
	if (isdigit((unsigned char)*text)) {
		arg->op = FETCH_OP_IMM;
		return kstrto(text, strlen(text), false, &arg->operand);
	}
	arg->op = *text == '+' ? FETCH_OP_FOFFS : FETCH_OP_SYMBOL;
	if (site.in_kernel != (arg->op == FETCH_OP_SYMBOL))
		return EINVAL;
	text = site.in_kernel ? strpbrk(text, "+-") : text + 1;
	return text ? kstrto(text, strlen(text), true, &arg->operand) : 0;
}

static int parse_immediate(struct fetch_arg *arg, const char *text)
{
	arg->op = *text == '"' ? FETCH_OP_DATA : FETCH_OP_IMM;
	if (arg->op == FETCH_OP_IMM)
		return kstrto(text, strlen(text), !isdigit((unsigned char)*text), &arg->operand);
	arg->operand = strlen(text) - 2;
	return ends_with(text + 1, "\"") ? 0 : EINVAL;
}

/* Follows parse_btf_arg(), for the one prototype that the model knows. "cs" and "ss" are narrow. */
static int parse_parameter(struct fetch_arg *arg, const char *text, struct fetch_site site)
{
	if (site.btf != BTF_TAKES_REGS || site.at_entry != YES)
		return UNSURE;
	if (is_good_name(text, strlen(text)) && strcmp(text, "regs") != 0)
		return ENOENT;
	if (!strcmp(text, "regs->missing"))
		return ENOENT;
	if (starts_with(text, "regs->") && text[strlen(text) - 1] != 's' &&
	    !parse_register(arg, text + strlen("regs->")))
		arg->offsets[arg->deref_count++] = arg->operand;
	else if (strcmp(text, "regs") != 0)
		return UNSURE;
	arg->op = FETCH_OP_ARG;
	arg->operand = 0;
	arg->by_name = true;
	return 0;
}

static int parse_source(struct fetch_arg *arg, char *text, struct fetch_site site);

static int parse_deref(struct fetch_arg *arg, char *text, struct fetch_site site)
{
	char *open = strchr(text, '('), *close = strrchr(text, ')');
	bool is_user = text[1] == 'u';
	uint64_t offset;
	int error;

	if (is_user) {
		text[1] = *text;
		text++;
	}
	text += *text == '+';
	error = open ? kstrto(text, open - text, true, &offset) : EINVAL;
	if (error || !close)
		return error ?: EINVAL;
	*close = '\0';
	error = parse_source(arg, open + 1, site);
	if (error || arg->op >= FETCH_OP_COMM)
		return error ?: EINVAL;
	if (arg->deref_count == MAX_DEREFS)
		return UNSURE;
	arg->offsets[arg->deref_count++] = offset;
	arg->is_user = is_user;
	arg->reads_user |= is_user;
	return 0;
}

/* Follows parse_probe_arg(). */
static int parse_source(struct fetch_arg *arg, char *text, struct fetch_site site)
{
	switch (*text) {
	case '$':
		return parse_variable(arg, text + 1, site);
	case '%':
		return site.is_fprobe ? EINVAL : parse_register(arg, text + 1);
	case '@':
		return parse_address(arg, text + 1, site);
	case '+':
	case '-':
		return parse_deref(arg, text, site);
	case '\\':
		return parse_immediate(arg, text + 1);
	default:
		if (!site.in_kernel || !is_good_name(text, 1))
			return site.in_kernel && *text == '(' ? UNSURE : EINVAL; /* a cast */
		return parse_parameter(arg, text, site);
	}
}

/* Follows __parse_bitfield_probe_arg(): "bWIDTH@OFFSET/SIZE". */
static int parse_bitfield(struct fetch_arg *arg, const char *type)
{
	unsigned int bits = 0;
	int end = 0;

	if (sscanf(type, "b%3u@%3u/%2u%n", &arg->bit_width, &arg->bit_offset, &bits, &end) !=
		    3 || /* NOLINT(cert-err34-c) */
	    type[end])
		return strstr(type, "0x") ? UNSURE : EINVAL;
	arg->size = bits / 8;
	return bits < 8 || __builtin_popcount(bits) != 1 || !arg->bit_width ||
			       arg->bit_width + arg->bit_offset > bits ?
		       EINVAL :
		       0;
}

/* Follows find_fetch_type(). */
static int find_type(struct fetch_arg *arg, const char *type, struct fetch_site site)
{
	static const char *const widths[] = { "8", "16", "32", "64" };

	arg->kind = *type == 's' ? TRACED_SIGNED : TRACED_UNSIGNED;
	arg->is_symstr = !strcmp(type, "symstr");
	if (*type == 'b')
		return parse_bitfield(arg, type);
	for (size_t i = 0; i < ARRAY_SIZE(widths) && *type && strchr("usx", *type); i++) {
		arg->size = 1 << i;
		if (!strcmp(type + 1, widths[i]))
			return 0;
	}
	if (starts_with(type, "sym") && !site.in_kernel)
		return EINVAL;
	if (!strcmp(type, "string") || !strcmp(type, "ustring") || arg->is_symstr) {
		arg->kind = TRACED_DATA_LOC;
		arg->reads_user = *type == 'u';
		arg->size = 4;
		return 0;
	}
	arg->kind = TRACED_UNSIGNED;
	arg->size = *type == 'c' ? 1 : 8;
	return strcmp(type, "char") && strcmp(type, "symbol") ? EINVAL : 0;
}

/* Follows parse_probe_arg_type(), and cuts the type off @body. */
static int parse_type(struct fetch_arg *arg, char *body, struct fetch_site site)
{
	char *type = body, *array;
	uint64_t count = 0;

	strsep(&type, ":");
	array = type;
	strsep(&array, "[");
	if (array && (!ends_with(array, "]") || kstrto(array, strlen(array) - 1, false, &count) ||
		      !count || count > MAX_ARRAY_LEN))
		return EINVAL;
	arg->count = count;
	if (strcmp(body, "$comm") && strcmp(body, "$COMM") && !starts_with(body, "\\\""))
		return find_type(arg, type ?: "x64", site);
	return count || (type && strcmp(type, "string")) ? EINVAL : find_type(arg, "string", site);
}

/* Follows finalize_fetch_insn(). */
static int check_combination(const struct fetch_arg *arg)
{
	bool is_constant = !arg->deref_count && arg->op >= FETCH_OP_IMM;

	if (arg->is_symstr)
		return arg->count || arg->is_user || is_constant ||
				       (!arg->deref_count && arg->op == FETCH_OP_STACKP) ?
			       EINVAL :
			       0;
	if (!arg->deref_count && (arg->count || (arg->kind == TRACED_DATA_LOC && !is_constant)))
		return EINVAL;
	/* The kernel refuses an array of numbers at "+u", though no document says so. */
	return arg->count && arg->is_user && arg->kind != TRACED_DATA_LOC ? UNSURE : 0;
}

static int parse_name(struct fetch *fetch, struct fetch_arg *arg, const char *word, size_t length)
{
	static const char *const reserved[] = { "common_type",		"common_flags",
						"common_preempt_count", "common_pid",
						"common_tgid",		"__probe_ip",
						"__probe_ret_ip",	"__probe_func" };

	if (!word[length])
		snprintf(arg->name, sizeof(arg->name), "arg%u", fetch->count + 1);
	else if (length <= FETCH_NAME_LIMIT && is_good_name(word, length))
		memcpy(arg->name, word, length);
	else
		return EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(reserved) + fetch->count; i++) {
		if (!strcmp(arg->name,
			    i < fetch->count ? fetch->args[i].name : reserved[i - fetch->count]))
			return EINVAL;
	}
	return 0;
}

static bool knows_parameters(struct fetch_site site)
{
	return site.btf == BTF_TAKES_REGS && site.at_entry == YES;
}

/* Follows traceprobe_expand_meta_args(): "$arg*" and "$arg1" stand for the parameter,
 * name and all. */
static char *expand(const char *text, size_t length, struct fetch_site site)
{
	bool is_first = length == 5 && (starts_with(text, "$arg*") || starts_with(text, "$arg1"));

	return is_first && knows_parameters(site) ? xstrdup("regs=regs") : xmemdup(text, length);
}

static int parse_arg(struct fetch *fetch, const char *text, size_t length, struct fetch_site site)
{
	AUTO_FREE char *word = expand(text, length, site);
	struct fetch_arg *arg = &fetch->args[fetch->count];
	size_t name_length = strcspn(word, "=");
	char *body = word[name_length] ? word + name_length + 1 : word;
	bool has_type = strchr(body, ':');
	int error;

	*arg = (struct fetch_arg){ .data = text + (body - word) + strlen("\\\"") };
	error = parse_name(fetch, arg, word, name_length);
	/* Without a name of its own, a parameter goes by its text. */
	if (!error && body == word && site.in_kernel && is_good_name(word, 1))
		error = UNSURE;
	if (!error && (!*body || strlen(body) > MAX_ARGSTR_LEN))
		error = *body ? E2BIG : EINVAL;
	error = error ?: parse_type(arg, body, site);
	error = error ?: parse_source(arg, body, site);
	/* With BTF, a function's return value has the function's type, if it has one. */
	if (site.btf != NO_BTF && arg->op == FETCH_OP_RETVAL && !error) {
		fetch->may_be_refused |= site.btf == BTF_UNKNOWN;
		error = has_type || site.btf != BTF_UNKNOWN ? 0 : UNSURE;
		if (!has_type && !arg->deref_count) {
			arg->kind = TRACED_SIGNED;
			arg->typed_by = site.btf;
		}
	}
	/* The kernel holds a string or an array against the parameter's type. */
	if (arg->by_name && !error && (arg->kind == TRACED_DATA_LOC || arg->count || *body != 'r'))
		error = UNSURE;
	/* It refuses "symstr" for an argument that was saved at the entry, though no document says
	 * so. */
	if (arg->is_symstr && arg->op == FETCH_OP_ARG && site.on_return && !arg->deref_count)
		error = error ?: UNSURE;
	if (arg->op == FETCH_OP_SYMBOL && !error) {
		const char *symbol = strchr(body, '@') + 1;

		fetch->may_be_refused = true;
		fetch->lacks_symbol |= !*symbol || !strcmp(symbol, "missing");
	}
	return error ?: check_combination(arg);
}

/* Whether the kernel first rewrites it in a way that expand() does not. */
static bool is_expanded(const char *text, struct fetch_site site)
{
	if (!site.in_kernel)
		return false;
	for (const char *at = text; (at = strstr(at, "$arg")); at++) {
		bool is_word = at == text || at[-1] == ' ';
		bool is_first = is_word && at[4] && strchr("*1", at[4]) && (!at[5] || at[5] == ' ');

		if (is_first && knows_parameters(site) ?
			    strstr(at + 1, "$arg*") != NULL :
			    at[4] == '*' || (is_word && site.btf != NO_BTF))
			return true;
	}
	return strstr(text, ":%p");
}

void fetch_parse(struct fetch *fetch, const char *text, struct fetch_site site)
{
	int error = is_expanded(text, site) || strpbrk(text, "#\t\n\v\f\r") ? UNSURE : 0;

	fetch->count = 0;
	fetch->may_be_refused = fetch->lacks_symbol = false;
	while (!error && *(text += strspn(text, " "))) {
		size_t length = strcspn(text, " ");

		error = fetch->count < MAX_FETCH_ARGS ? parse_arg(fetch, text, length, site) :
							UNSURE;
		fetch->count += !error;
		text += length;
	}
	fetch->error = MAX(error, 0);
	fetch->is_lost = error;
}

/* Spells "$stackN", "$stack", "$argN" and "$retval" with registers. */
static struct fetch_arg in_registers(struct fetch_arg arg, bool on_return)
{
	static const char *const arguments[] = { "di", "si", "dx", "cx", "r8", "r9" };

	if (arg.op == FETCH_OP_STACK && arg.deref_count < MAX_DEREFS) {
		memmove(arg.offsets + 1, arg.offsets, arg.deref_count++ * sizeof(*arg.offsets));
		arg.offsets[0] = 8 * arg.operand;
		/* One that is past the end of the kernel's stack reads as 0. */
		arg.op = arg.operand < 8 ? FETCH_OP_STACKP : FETCH_OP_STACK;
	}
	if (arg.op == FETCH_OP_STACKP || arg.op == FETCH_OP_RETVAL)
		parse_register(&arg, arg.op == FETCH_OP_STACKP ? "sp" : "ax");
	else if (arg.op == FETCH_OP_ARG && arg.operand < ARRAY_SIZE(arguments) && !on_return)
		parse_register(&arg, arguments[arg.operand]);
	return arg;
}

static bool is_plain_number(const struct fetch_arg *arg)
{
	return arg->op == FETCH_OP_REG && arg->kind != TRACED_DATA_LOC && !arg->bit_width &&
	       !arg->reads_user && arg->deref_count < 2 &&
	       (!arg->deref_count || arg->operand == PT_REGS_SP);
}

bool fetch_args_agree(const struct fetch_arg *a, const struct fetch_arg *b, bool on_return)
{
	const struct fetch_arg one = in_registers(*a, on_return),
			       other = in_registers(*b, on_return);

	return is_plain_number(&one) && is_plain_number(&other) && one.operand == other.operand &&
	       one.deref_count == other.deref_count && one.offsets[0] == other.offsets[0];
}
