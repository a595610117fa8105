#include "harness/program/fields.h"

#include <stdio.h>

bool next_traced_field(const char **layout, struct traced_field *field)
{
	int length = 0;

	if (sscanf(*layout, "%5u:%5u:%c:%63s%n", &field->offset, &field->size, &field->kind,
		   field->name, &length) != 4)
		return false;
	*layout += length;
	return true;
}
