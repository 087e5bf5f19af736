// Keeps the process's signal handlers as they are while a driver loads or compiles. LLVM replaces
// most of them, and later puts back stale ones.
#pragma once

// Pairs may overlap, on any threads.
void signals_guard_begin(void);
void signals_guard_end(void);
