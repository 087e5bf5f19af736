// The process's private folder, for drivers' own caches, headers and the saver. Names in it are
// relative, with forward slashes.
#pragma once

#include "../bind/call.h"

enum { SCRATCH_PATH_BYTES = 4096 };

// NULL until a thread has made it.
const char *scratch_folder(void);
bool scratch_has(const char *name);
bool scratch_is_empty(const char *name);
// Writes the pieces as one file, which appears whole or not at all.
bool scratch_write(const char *name, const Bytes *pieces, size_t count);

extern const Method scratch_methods[];
