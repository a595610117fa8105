#include "triage/mail.h"

#include <string.h>

#include "cli/command.h"
#include "cli/subject.h"
#include "triage/report.h"

static int write_mail(struct subject *subject, const char *tree, const char *output)
{
	AUTO_FREE char *reproducer = NULL, *text = NULL;
	int error;

	subject_try_forms(subject);
	reproducer = report_reproducer(subject->finding);
	error = mail_write(subject->finding, reproducer, tree, &text);
	if (error)
		return error;
	if (!subject->finding->reproduced.runs)
		log_note("the reproducer has not been run; \"perfidy repro --verify\" does that");
	if (output)
		return output_write(&mail_output, output, text, strlen(text));
	fputs(text, stdout);
	return 0;
}

static int mail_main(int argc, char **argv)
{
	const char *output = NULL, *tree = NULL;
	struct guest_flags guest = { 0 };
	const struct flag flags[] = {
		{ "output", 'o', "FILE", "write the mail here, not on standard output",
		  .string = &output },
		{ "tree", 0, "LINUX", "add the recipients that this tree's get_maintainer.pl names",
		  .string = &tree },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] FINDING|PROGRAM",
		.about = "Print a bug report for the kernel's maintainers, with its C reproducer, "
			 "as a file\n"
			 "for \"git send-email\". Nothing is sent. A PROGRAM is run first, to see "
			 "how it fails.\n",
		.examples = "perfidy mail campaign/findings/count-1f0c52e7a9 --tree ~/linux -o "
			    "bug.eml\n"
			    "perfidy mail small.prog --kernel 7.3\n",
		.flags = flags,
		.guest = &guest,
		.operand = "FINDING or PROGRAM",
		.min_operands = 1,
		.max_operands = 1,
	};
	struct operands operands;
	struct subject subject;
	int error =
		options_parse(&usage, argc, argv, &operands) ?: output_check(&mail_output, output);

	if (error)
		return error;
	if (guest.given.kernel && names_finding(operands.list[0]))
		return log_error(EINVAL, "a finding's mail is about its own kernel; \"perfidy "
					 "versions\" tries others");
	error = subject_open(&subject, operands.list[0], &guest, false) ?:
			write_mail(&subject, tree, output);
	subject_close(&subject);
	return error;
}

const struct command mail_command = { "mail", "print a bug report for the kernel's maintainers",
				      mail_main };
