// Keeps the saver running while it has requests: a process that compiles for the cache, and needs
// no JS thread of this one. lib/cache/requests.js describes a request.
#pragma once

#include "../bind/call.h"

// Writes a request into the scratch folder, and sees that the saver will find it.
bool saver_request(const char *name, const Bytes *pieces, size_t count);
// At exit: stops the saver, or says that it goes on and will remove the scratch folder itself.
bool saver_leave(void);

extern const Method saver_methods[];
