#include "harness/base/json.h"

#include <string.h>

#include "harness/base/util.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* The length of the character at @at by RFC 3629, or 0 if there is none or it is NUL. */
static size_t character_length(const unsigned char *at, size_t left)
{
	size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
	unsigned char low = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
	unsigned char high = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;

	if (*at < 0x80)
		return *at != 0;
	if (*at < 0xc2 || *at > 0xf4 || length > left || at[1] < low || at[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	}
	return length;
}

json_t *json_from_bytes(const void *data, size_t size)
{
	AUTO_FREE char *clean = xreallocarray(NULL, size, strlen(REPLACEMENT));
	const unsigned char *bytes = data;
	char *end = clean;

	for (size_t at = 0, length; at < size; at += length ?: 1) {
		length = character_length(bytes + at, size - at);
		if (length)
			end = mempcpy(end, bytes + at, length);
		else
			end = mempcpy(end, REPLACEMENT, strlen(REPLACEMENT));
	}
	return json_stringn(clean, end - clean);
}

json_t *json_from_text(const char *text)
{
	return text ? json_from_bytes(text, strlen(text)) : json_null();
}
