/*
 * One finding: a folder that holds all that is needed to show a failure again, on any machine.
 * docs/triage.md lists its files.
 */
#ifndef PERFIDY_TRIAGE_FINDING_H
#define PERFIDY_TRIAGE_FINDING_H

#include "triage/example.h"
#include "triage/repro/repro.h"
#include "triage/versions.h"

#define FINDING_VERSION 1

/* Copies for people to read, in the folder. Only the first two always exist. */
#define FINDING_PROGRAM "program.prog"
#define FINDING_CONSOLE "console.txt"
#define FINDING_MINIMAL "minimal.prog"
#define FINDING_REPORT "report.txt"
#define FINDING_REPRO "repro.c"

struct finding_guest {
	struct vm_options options; /* initramfs and snapshot lie in the finding's folder */
	char *release; /* the kernel's "uname -r" */
	char *kernel_hash;
	char *qemu_version;
	unsigned int wire_version;
	json_t *files; /* the hash of each large file, by its name in the folder */
	bool has_pmu_model;
	char *inexact; /* why that QEMU's exact mode may not repeat, or NULL */
};

/* How often something showed the failure; 0 runs if that was never measured. */
struct rate {
	unsigned int shown, runs;
};

struct finding {
	char *path;
	char *id; /* the folder's name when it was made */
	char *title;
	char *rule; /* "count" */
	char *check; /* what differed; a console finding's whole title */
	bool known;
	char *cause; /* the main entry of the known defect that it is, excused or not; or NULL */
	bool is_side_effect; /* it is a further symptom of that entry */
	bool memory_safety;
	bool fixed; /* it did not show on the last kernel that its campaign was resumed on */
	char *original_hash; /* of original.json as it was written; NULL in older findings */
	char *checked_on; /* that guest's key, or NULL */
	uint64_t count; /* programs that showed it */
	unsigned int serial; /* how many findings its worker knew of before it */
	char *features; /* of the best example's program */
	struct finding_guest guest;

	/* What "perfidy versions" has found. Its own kernel's version may be unlike its release. */
	struct versions versions;
	char *own_version;

	/* What runs of its reproducer have shown, on its own kernel; see report_reproducer(). */
	bool has_tried_forms;
	enum repro_form form;
	struct rate reproduced; /* free-running */

	/* The rest is set once it has been minimized. */
	bool minimized;
	bool complete; /* no further cut keeps the failure */
	char *variant; /* the features that it had before its parts were swapped for plainer ones */
	char **symptoms; /* "RULE: CHECK" of each violation that the minimal program can show */
	size_t symptom_count;
	struct rate rate; /* of the minimal program, outside exact mode */
	struct example minimal;

	struct example original; /* empty in a finding from store_list() */
};

/* A finding that has no folder yet, from what @harness has just run and seen. */
struct finding *finding_new(const struct harness *harness, const struct outcome *outcome,
			    const struct violation *violation);

/*
 * @path is the folder, or a file in it. A missing, damaged or newer finding gives -EINVAL, and the
 * message names the file.
 */
int finding_load(const char *path, struct finding **finding);

/*
 * The same for a folder, but it leaves out the original example and the guest's files, which are
 * large, and logs nothing. Gives NULL, or else the message, which the caller frees.
 */
char *finding_try_summary(const char *folder, struct finding **finding);
void finding_free(struct finding *finding); /* takes NULL */

/* Whether @path is a finding's folder, sound or not, or a file in one. */
bool is_finding(const char *path);

/* @path itself, or the folder of the file that it names. The caller frees it. */
char *finding_folder(const char *path);

/* Where a finding or a program may be given: a program inside a finding's folder is a program. */
bool names_finding(const char *operand);

/* The minimal example if there is one, or else the original. */
const struct example *finding_best(const struct finding *finding);

#define NEVER_SHOWS "it did not show again even in the guest that found it"

/* Whether minimizing found that. Its absence from another guest then proves nothing. */
bool finding_never_shows(const struct finding *finding);

/* For a finding from a kept copy of the kernel: makes it name the user's files instead. */
void finding_name_kernel(struct finding *finding, const char *kernel, const char *vmlinux);

/* Sets the title and all else that follows from the best example. */
void finding_describe(struct finding *finding);
void finding_forget_minimal(struct finding *finding);

/* Whether both were seen in guests that behave alike. */
bool finding_same_guest(const struct finding *a, const struct finding *b);

/*
 * All that decides whether a guest has a defect, as text: the kernel's hash, then the machine and
 * the kernel's arguments. The caller frees it.
 */
char *guest_key(const char *kernel_hash, const struct vm_options *options);

/* The debug information of the finding's kernel, or NULL. The caller frees the path. */
char *finding_vmlinux(const struct finding *finding);

/* The caller frees the path. */
char *finding_file(const struct finding *finding, const char *name);

#endif
