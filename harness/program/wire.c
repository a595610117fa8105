#include "harness/program/wire.h"

#include <string.h>

#include "harness/program/ops.h"

_Static_assert(sizeof(struct wire_step) == 544, "stored guests know this layout");

/* What both forms hold under the same names, whatever the operation. */
#define HEAD_OF(from)                                                                     \
	.op = (from)->op, .actor = (from)->actor, .race = (from)->race, .at = (from)->at, \
	.fail = (from)->fail, .event = NONE, .other = NONE, .prog = NONE, .probe = NONE

void wire_pack(struct wire_step *wire, const struct step *step)
{
	*wire = (struct wire_step){ HEAD_OF(step) };
	wire->at |= step->spins ? WIRE_SPINS : 0;
	memcpy(wire->attr, &step->attr, WIRE_ATTR_SIZE);
	for_each_own_field(field, step->op)
		memcpy((char *)wire + field->wire, (const char *)step + field->bit / 8,
		       field->width / 8);
}

void wire_unpack(struct step *step, const struct wire_step *wire)
{
	*step = (struct step){ HEAD_OF(wire) };
	step->spins = !!(wire->at & WIRE_SPINS);
	step->at &= ~WIRE_SPINS;
	memcpy(&step->attr, wire->attr, WIRE_ATTR_SIZE);
	for_each_own_field(field, wire->op)
		memcpy((char *)step + field->bit / 8, (const char *)wire + field->wire,
		       field->width / 8);
}
