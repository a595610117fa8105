#include "triage/mail.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/log.h"
#include "triage/report.h"
#include "triage/repro/options.h"
#include "triage/repro/prose.h"
#include "triage/repro/text.h"

#include "triage/subsystem.h"
#include "triage/symbolizer.h"

#define SUBJECT "Subject: [BUG] "

#define LOG_WIDTH 900 /* a mail's line may have 998 characters */

const struct output_kind mail_output = {
	.name = "a mail",
	.pattern = "^Subject: \\[BUG\\] [^\n]*\n([^\n]+\n)*X-Mailer: perfidy",
};

struct mail {
	const struct finding *finding;
	const struct example *example;
	const struct known_entry *entry; /* of the known defect that it is, or NULL */
	struct repro_case failure;
	struct versions versions;
	FILE *out;
};

static void put_ascii(FILE *out, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		fputc(text[i] == '\t' || (text[i] >= ' ' && text[i] <= '~') ? text[i] : '?', out);
}

/* Fills lines with the words. The first starts with @label, and the others line up behind that. */
static void PRINTF_LIKE(3, 4) fill(FILE *out, const char *label, const char *format, ...)
{
	size_t margin = strlen(label), column = margin;
	AUTO_FREE char *words = NULL;
	va_list args;

	va_start(args, format);
	words = text_vformat(format, args);
	va_end(args);
	fputs(label, out);
	for (const char *at = words; *(at += strspn(at, " \t\n"));) {
		size_t length = MIN(strcspn(at, " \t\n"), LOG_WIDTH);

		if (column > margin && column + 1 + length > MAIL_WIDTH)
			column = fprintf(out, "\n%*s", (int)margin, "") - 1;
		if (column > margin)
			column += fprintf(out, " ");
		put_ascii(out, at, length);
		column += length;
		at += length;
	}
	fputc('\n', out);
}

#define paragraph(mail, ...) (fill((mail)->out, "", __VA_ARGS__), fputc('\n', (mail)->out))

static void quote(FILE *out, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		fputs(length ? "  " : "", out);
		put_ascii(out, text, MIN(length, LOG_WIDTH));
		fputc('\n', out);
		text += length + !!text[length];
	}
	fputc('\n', out);
}

/* A title is "rule: what is wrong (features)", or else the kernel's own words. */
struct headline {
	const char *what, *features;
	int what_length;
};

static struct headline headline_of(const struct finding *finding)
{
	struct headline headline = { finding->title, "" };
	const char *opening;

	for (int rule = 0; rule <= RULE_CHANGE; rule++) {
		size_t length = strlen(rule_names[rule]);

		if (starts_with(finding->title, rule_names[rule]) &&
		    starts_with(finding->title + length, ": "))
			headline.what += length + 2;
	}
	opening = strrchr(headline.what, '(');
	if (opening && opening > headline.what && opening[-1] == ' ' && ends_with(opening, ")"))
		headline.features = opening - 1;
	headline.what_length = strlen(headline.what) - strlen(headline.features);
	return headline;
}

/* A rule's own wording says little without the features, so as many follow as fit. */
static void print_subject(const struct mail *mail, const char *file)
{
	const struct headline headline = headline_of(mail->finding);
	const char *own = mail->entry ? mail->entry->subject : NULL,
		   *prefix = subsystem_prefix(file);
	bool has_features = !mail->finding->known && *headline.features;
	AUTO_FREE char *subject =
		xasprintf("%s: %.*s%s%.*s", prefix, own ? (int)strlen(own) : headline.what_length,
			  own ?: headline.what, has_features && !own ? " with " : "",
			  has_features && !own ? (int)strlen(headline.features) - 3 : 0,
			  headline.features + 2 * has_features);
	size_t room = MAIL_WIDTH - strlen("[BUG] "), length = strlen(subject);
	const char *fold;

	if (length > room) {
		const char *comma = memrchr(subject, ',', room + 1);
		const char *with =
			has_features ?
				strstr(subject + strlen(prefix) + headline.what_length, " with ") :
				NULL;
		const char *end = comma && with && comma > with	 ? comma :
				  with && with <= subject + room ? with :
								   memrchr(subject, ' ', room + 1);

		length = end - subject;
	}
	/* A header goes on in a line that starts with a space. */
	fold = length + strlen(SUBJECT) > MAIL_WIDTH ?
		       memrchr(subject, ' ', MAIL_WIDTH + 1 - strlen(SUBJECT)) :
		       subject + length;
	fputs(SUBJECT, mail->out);
	put_ascii(mail->out, subject, fold - subject);
	fputs(fold < subject + length ? "\n" : "", mail->out);
	put_ascii(mail->out, fold, subject + length - fold);
	fputc('\n', mail->out);
}

static void print_opening(const struct mail *mail, const struct prose *prose)
{
	const struct finding *finding = mail->finding;
	const struct headline headline = headline_of(finding);
	bool is_a_sentence = finding->known && mail->example->violation.rule != RULE_CONSOLE &&
			     !strstr(finding->title, mail->example->violation.check);

	if (finding->memory_safety)
		paragraph(mail,
			  "This looks like a memory-safety bug, which may be a security bug. Do "
			  "not post it to a public list: write in private to " SECURITY_ADDRESS
			  ", as Documentation/process/security-bugs.rst describes.");
	paragraph(mail, "On Linux %s%s%.*s%s.%s%s%s", finding->guest.release,
		  is_a_sentence ? ", " : " I see this: ", headline.what_length, headline.what,
		  prose->steps ? "" : headline.features, prose->steps ? " To reproduce it, " : "",
		  prose->steps ?: "", prose->steps ? "." : "");
}

static void print_values(const struct mail *mail, const struct prose *prose)
{
	if (rule_is_crash(mail->example->violation.rule) || !*prose->expected)
		return;
	if (prose->quantity)
		fill(mail->out, "  ", "%c%s:",
		     prose->quantity[strcspn(prose->quantity, "_. ")] == ' ' ?
			     toupper((unsigned char)*prose->quantity) :
			     *prose->quantity,
		     prose->quantity + 1);
	fill(mail->out, "    expected: ", "%s", prose->expected);
	fill(mail->out, "    seen:     ", "%s", prose->seen);
	fputc('\n', mail->out);
}

/* A vmlinux that has gone, or is another kernel's, only costs the file names and lines. */
static char *symbolize(const struct finding *finding, const struct console_report *report)
{
	AUTO_FREE char *vmlinux = finding_vmlinux(finding);
	struct symbolizer *symbolizer = NULL;
	char *text = NULL;

	if (vmlinux && !symbolizer_open(vmlinux, &symbolizer) &&
	    !symbolizer_check_report(symbolizer, report, finding->guest.options.kernel))
		text = symbolizer_annotate(symbolizer, report);
	symbolizer_close(symbolizer);
	return text ?: xstrdup(report->text);
}

static void print_console(const struct mail *mail)
{
	const struct example *example = mail->example;
	struct console_reports reports = { 0 };

	console_parse(example->console, strlen(example->console), &reports);
	for (size_t i = 0; i < reports.count; i++) {
		AUTO_FREE char *text = symbolize(mail->finding, &reports.list[i]);

		paragraph(mail, "The kernel printed:");
		quote(mail->out, text);
	}
	if (!reports.count && *example->console && rule_is_crash(example->violation.rule)) {
		paragraph(mail, "The console showed:");
		quote(mail->out, example->console);
	}
	console_reports_free(&reports);
}

static void print_reasons(const struct mail *mail)
{
	const struct violation *violation = &mail->example->violation;
	const struct known_defect *defect = mail->entry ? &mail->entry->defect : violation->known;

	if (violation->promise && !rule_is_crash(violation->rule))
		paragraph(mail, "What I expect: %s", violation->promise);
	if (defect && *defect->explanation)
		paragraph(mail, "%s: %s%s",
			  mail->entry && mail->entry->proof ?
				  "The cause, confirmed by a trial fix" :
				  "The likely cause, from the source",
			  defect->explanation,
			  defect->disputed ? " Whether it is a bug has been disputed." : "");
	if (violation->likeness.standing == STANDING_RELAPSED)
		paragraph(mail, "This had been fixed, and is back.");
	if (mail->entry && mail->entry->perf_command) {
		paragraph(mail, "perf shows it too:");
		quote(mail->out, mail->entry->perf_command);
	}
}

static void print_versions_with(const struct mail *mail, const char *label,
				enum version_result result)
{
	AUTO_FREE char *list = NULL;

	for (size_t i = 0; i < mail->versions.count; i++) {
		AUTO_FREE char *before = NULL;

		if (mail->versions.list[i].result != result)
			continue;
		before = list;
		list = xasprintf("%s%s%s", before ?: "", before ? ", " : "",
				 mail->versions.list[i].name);
	}
	fill(mail->out, label, "%s",
	     list			    ?:
		     result == VERSION_GOOD ? "none known" :
					      mail->finding->guest.release);
}

static void print_facts(const struct mail *mail)
{
	const struct finding_guest *guest = &mail->finding->guest;
	AUTO_FREE char *options = repro_kernel_options(&mail->failure, " ");

	print_versions_with(mail, "Bad:     ", VERSION_BAD);
	if (mail->entry && mail->entry->fixed_in.count && !mail->finding->versions.count) {
		fputs("Fixed:  ", mail->out);
		for (size_t i = 0; i < mail->entry->fixed_in.count; i++)
			fprintf(mail->out, "%s %s", i ? "," : "", mail->entry->fixed_in.items[i]);
		fputc('\n', mail->out);
	} else {
		print_versions_with(mail, "Good:    ", VERSION_GOOD);
	}
	fill(mail->out, "Config:  ", "%s", options);
	fill(mail->out, "Machine: ", "x86-64 under QEMU %.*s, %u CPU%s%s%s%s",
	     (int)strcspn(guest->qemu_version, " "), guest->qemu_version, guest->options.cpus,
	     guest->options.cpus == 1 ? "" : "s",
	     guest->has_pmu_model ? ", with " PMU_MODEL_WORDS "; not seen on hardware" : "",
	     guest->options.append ? ", booted with " : "", guest->options.append ?: "");
	fputc('\n', mail->out);
}

static void print_closing(const struct mail *mail, const char *reproducer)
{
	const struct finding *finding = mail->finding;
	size_t earlier = mail->example->epoch_count - 1;
	AUTO_FREE char *rate = NULL;

	if (finding->guest.inexact)
		paragraph(mail, INEXACT_FORMAT ".", finding->guest.inexact);
	if (earlier)
		paragraph(mail,
			  "It came after %zu other test%s in the same boot, which the program "
			  "below leaves out, so that may not show it.",
			  earlier, earlier == 1 ? "" : "s");
	if (finding->reproduced.runs)
		rate = xasprintf("It failed in %u of %u runs here.", finding->reproduced.shown,
				 finding->reproduced.runs);

	paragraph(mail,
		  "The program below exits with 1 if it sees this, and 0 if not. %s I found it "
		  "with the fuzzer perfidy%s.",
		  rate ?: "It has not been run in this form.",
		  finding->complete || finding->known ? "" : ", and have not minimized it");
	fputs(reproducer, mail->out);
}

/* Its own kernel is bad, whatever Debian's build of that version does. */
static struct version_edge gather_versions(struct mail *mail)
{
	const struct finding *finding = mail->finding;
	const struct versions *tried = &finding->versions;
	struct version *own;

	for (size_t i = 0; mail->entry && i < mail->entry->seen_on.count; i++)
		versions_add(&mail->versions, mail->entry->seen_on.items[i])->result = VERSION_BAD;
	for (size_t i = 0; i < tried->count; i++)
		versions_add(&mail->versions, tried->list[i].name)->result = tried->list[i].result;
	own = versions_add(&mail->versions, finding->own_version ?: finding->guest.release);
	if (!own)
		return (struct version_edge){ 0 };
	own->result = VERSION_BAD;
	return versions_edge(&mail->versions, own, -1);
}

int mail_write(const struct finding *finding, const char *reproducer, const char *tree, char **text)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct mail mail = { finding, finding_best(finding),
			     .failure = report_case(finding, program) };
	const struct likeness *likeness = &mail.example->violation.likeness;
	AUTO_FREE char *file = NULL, *recipients = NULL;
	struct known_list known = { 0 };
	struct version_edge edge;
	struct prose prose;
	size_t size;
	int error = 0;

	if (likeness_is_evidence(likeness) && !known_load_all(&known))
		mail.entry = known_find(&known, likeness->defect);
	file = subsystem_file(mail.example, mail.entry);
	if (tree)
		error = subsystem_recipients(tree, file, finding->memory_safety, &recipients);
	edge = gather_versions(&mail);
	prose_write(&mail.failure, &prose);

	mail.out = open_memstream(text, &size);
	print_subject(&mail, file);
	fputs(recipients ?: finding->memory_safety ? "To: " SECURITY_ADDRESS "\n" : "", mail.out);
	if (recipients && edge.good && !finding->memory_safety)
		fputs("Cc: regressions@lists.linux.dev\n", mail.out);
	fputs("X-Mailer: perfidy\n\n", mail.out);
	print_opening(&mail, &prose);
	print_values(&mail, &prose);
	print_console(&mail);
	print_reasons(&mail);
	print_facts(&mail);
	/* The bot reads public lists only. */
	if (edge.good && !finding->memory_safety)
		fprintf(mail.out, "#regzbot introduced: v%s..v%s\n\n", edge.good->name,
			edge.bad->name);
	print_closing(&mail, reproducer);
	fclose(mail.out);

	prose_free(&prose);
	free(mail.versions.list);
	known_free(&known);
	return error;
}
