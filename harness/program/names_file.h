/* The file in which a user declares new names. docs/new-interfaces.md has the format. */
#ifndef PERFIDY_PROGRAM_NAMES_FILE_H
#define PERFIDY_PROGRAM_NAMES_FILE_H

#define NAMES_VARIABLE "PERFIDY_NAMES"

/*
 * Declares the names in the file that the variable names, and no others. Logs "PATH:LINE: cause"
 * and gives -EINVAL for a malformed file.
 */
int names_load(void);

#endif
