#include "harness/base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "harness/base/log.h"

static void *checked(void *pointer)
{
	if (!pointer) {
		log_note("out of memory");
		exit(EXIT_UNTESTED);
	}
	return pointer;
}

void free_indirect(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void *xzalloc(size_t size)
{
	return checked(calloc(1, MAX(size, 1)));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
	return checked(reallocarray(array, MAX(count, 1), size));
}

void *xmemdup(const void *data, size_t size)
{
	char *copy = checked(malloc(size + 1));

	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *xstrdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}

void *array_grow(void *array, size_t count, size_t size)
{
	/* The capacity is implied: the next power of two. */
	if (!(count & (count - 1)))
		array = xreallocarray(array, count ? 2 * count : 1, size);
	memset((char *)array + count * size, 0, size);
	return array;
}

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

double clock_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
