// The process's real environment, which drivers read. A worker's `process.env` is only a copy.
#pragma once

#include "../bind/call.h"

// Drivers read the variables that point at the scratch folder while they load. Afterwards only
// child processes would see them.
void variables_withdraw(void);

extern const Method variable_methods[];
