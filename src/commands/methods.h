#pragma once

#include "../bind/call.h"

extern const Method launch_methods[];
extern const Method transfer_methods[];
extern const Method copy_methods[];
extern const Method fill_methods[];
extern const Method map_methods[];
extern const Method control_methods[];
