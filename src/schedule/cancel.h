// Gives up commands and jobs. One that the driver does not have yet never runs.
#pragma once

#include "../bind/call.h"

extern const Method cancel_methods[];
