#include "fuzz/campaign/sealed.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "fuzz/campaign/state.h"
#include "harness/base/file.h"

#define SEALED_LIMIT (64 << 20)

struct seal {
	uint32_t format;
	uint32_t size;
	uint64_t checksum;
};

int sealed_write(const char *path, const void *data, size_t size)
{
	AUTO_FREE struct seal *seal = xzalloc(sizeof(*seal) + size);

	*seal = (struct seal){ CAMPAIGN_FORMAT, size, XXH3_64bits(data, size) };
	if (size)
		memcpy(seal + 1, data, size);
	return file_write(path, seal, sizeof(*seal) + size);
}

static void *read_sealed(FILE *in, size_t *size)
{
	struct seal seal;
	void *data;

	if (!fread(&seal, sizeof(seal), 1, in) || seal.format != CAMPAIGN_FORMAT ||
	    seal.size > SEALED_LIMIT)
		return NULL;
	data = xzalloc(seal.size + 1);
	*size = fread(data, 1, seal.size, in);
	if (*size == seal.size && XXH3_64bits(data, *size) == seal.checksum)
		return data;
	free(data);
	return NULL;
}

void *sealed_read(const char *path, size_t *size)
{
	FILE *in = fopen(path, "re");
	void *data;
	int cause;

	if (!in)
		return NULL;
	data = read_sealed(in, size);
	cause = ferror(in) ? EIO : EBADMSG;
	fclose(in);
	errno = cause;
	return data;
}
