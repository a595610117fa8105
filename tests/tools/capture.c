/*
 * Records generated programs, each with its reply, console and ending, for "expectations":
 *
 *	build/capture FOLDER COUNT SEED [KERNEL [CPUS [APPEND]]]
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz/generator/generator.h"
#include "harness/base/file.h"
#include "harness/harness.h"

struct capture {
	const char *folder;
	struct harness *harness;
	struct generator *generator;
	struct path_list parents;
	struct rng rng;
};

static int save(const struct capture *capture, const char *name, const char *suffix,
		const void *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s%s", capture->folder, name, suffix);

	return file_write(path, data, size);
}

static int save_text(const struct capture *capture, const char *name, const char *suffix,
		     const char *text)
{
	return save(capture, name, suffix, text, strlen(text));
}

/*
 * A third are fresh, and a third are mutants of the corpus, which stay near the known defects. The
 * others are mutants of the last one, which stray as far as a campaign's do.
 */
static int make_program(struct capture *capture, struct program *program)
{
	struct rng *rng = &capture->rng;
	unsigned int kind = rng_below(rng, 3);
	int error = 0;

	if (!kind) {
		generate_program(capture->generator, rng, program);
		return 0;
	}
	if (kind == 1 || !program->count)
		error = program_load(capture->parents.paths[rng_below(rng, capture->parents.count)],
				     program);
	for (int rounds = rng_between(rng, 1, 4); rounds && !error; rounds--)
		mutate_program(capture->generator, rng, program);
	return error;
}

static int capture_one(struct capture *capture, const char *name)
{
	static struct program program;
	static struct outcome outcome;
	AUTO_FREE char *text = NULL, *ending = NULL;
	int error = make_program(capture, &program);

	error = error ?: harness_run(capture->harness, &program, NULL, &outcome);
	if (error)
		return error;
	text = program_text(&program);
	ending = xasprintf("%d\n%s", outcome.end, outcome.console);
	error = save(capture, name, ".reply", outcome.reply, outcome.reply_size);
	error = error ?: save_text(capture, name, ".ending", ending);
	return error ?: save_text(capture, name, PROGRAM_SUFFIX, text);
}

static int start(struct capture *capture, const struct vm_options *options)
{
	int error = folder_make(capture->folder);

	error = error ?: folder_list("corpus/seeds", PROGRAM_SUFFIX, &capture->parents);
	error = error ?: folder_list("corpus/known", PROGRAM_SUFFIX, &capture->parents);
	error = error ?: harness_open(options, &capture->harness);
	if (error)
		return error;
	error = save_text(capture, "facts", ".txt", vm_facts(harness_vm(capture->harness)));
	error = error ?:
			save_text(capture, "kallsyms", ".txt",
				  vm_kallsyms(harness_vm(capture->harness)));
	return error ?: generator_open(harness_facts(capture->harness), NULL, &capture->generator);
}

int main(int argc, char **argv)
{
	struct vm_options options = { 0 };
	struct capture capture = { 0 };
	long count;
	int error;

	if (argc < 4) {
		fputs("usage: capture FOLDER COUNT SEED [KERNEL [CPUS [APPEND]]]\n", stderr);
		return EXIT_FAILURE;
	}
	capture.folder = argv[1];
	count = strtol(argv[2], NULL, 0);
	capture.rng = (struct rng){ strtoull(argv[3], NULL, 0) };
	options.kernel = argc > 4 ? argv[4] : NULL;
	options.cpus = argc > 5 ? strtoul(argv[5], NULL, 0) : 0;
	options.append = argc > 6 ? argv[6] : NULL;
	error = start(&capture, &options);
	for (long i = 0; i < count && !error; i++) {
		AUTO_FREE char *name = xasprintf("%s-%05ld", argv[3], i);

		error = capture_one(&capture, name);
	}
	if (capture.generator)
		generator_close(capture.generator);
	harness_close(capture.harness);
	path_list_free(&capture.parents);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
