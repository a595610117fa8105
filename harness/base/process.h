/* Runs another program on this machine. */
#ifndef PERFIDY_BASE_PROCESS_H
#define PERFIDY_BASE_PROCESS_H

/*
 * Runs @argv, in @folder unless that is NULL, and waits for it. Gives its wait status, or a
 * negative errno if it could not start. The caller frees *@output, which is its standard output.
 */
int process_output(const char *const *argv, const char *folder, char **output);

#endif
