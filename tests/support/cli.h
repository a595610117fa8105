/* Runs the sanitized perfidy that lies beside the test. Any mishap here fails the test. */
#ifndef PERFIDY_TESTS_CLI_H
#define PERFIDY_TESTS_CLI_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>
#include <jansson.h>

struct cli_result {
	int status; /* the exit status, or 128 plus the signal */
	const char *out;
	const char *err;
};

/* Files for the standard streams. By default input is empty and output is captured. */
struct cli_streams {
	const char *in;
	const char *out;
};

struct cli_process {
	pid_t pid;
	int out, err;
};

/* @args ends with NULL and leaves out "perfidy". */
struct cli_process cli_start(struct cli_streams streams, const char *const *args);

/* The texts last until the test program ends. A sanitizer's report fails the test. */
struct cli_result cli_wait(struct cli_process process);

#define CLI_ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* As in: struct cli_result result = PERFIDY("triage", "--json", path); */
#define PERFIDY(...) cli_wait(cli_start((struct cli_streams){ 0 }, CLI_ARGS(__VA_ARGS__)))

/* Standard output as one JSON document, which the caller releases. */
json_t *cli_json(struct cli_result result);

/* These print the text at fault when they fail. */
#define assert_status(result, expected) check_status(result, expected, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, 1, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, 0, __FILE__, __LINE__)
void check_status(struct cli_result result, int expected, const char *file, int line);
void check_contains(const char *text, const char *part, int wanted, const char *file, int line);

/* Paths inside one private folder. It and the strings go when the test program ends. */
const char *scratch_path(const char *name); /* creates nothing */
const char *scratch_folder(void); /* a new, empty one each time */
const char *scratch_file(const char *name, const char *text);

#endif
