/* JSON strings from untrusted bytes. Jansson's own constructors give NULL for invalid UTF-8. */
#ifndef PERFIDY_BASE_JSON_H
#define PERFIDY_BASE_JSON_H

#include <jansson.h>

/* Each NUL, and each byte that is not part of valid UTF-8, becomes U+FFFD. */
json_t *json_from_bytes(const void *data, size_t size);

/* The same for a C string; NULL gives JSON's null. Use it with json_pack()'s "o". */
json_t *json_from_text(const char *text);

#endif
