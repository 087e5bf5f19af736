// Lets one thread sleep until another says that something changed. Read the count, look for work,
// then wait with that count: a nudge in between is never missed.
#pragma once

#include "os.h"

typedef struct Waker Waker;

// Wakers are reused and never freed, so a driver's late callback can only cause a needless wake-up.
Waker *waker_create(void);
void waker_recycle(Waker *waker);

unsigned waker_count(Waker *waker);
void waker_nudge(Waker *waker);
// Polling is quicker to react than sleeping. Says whether the count has passed `seen`.
bool waker_poll(Waker *waker, unsigned seen, uint64_t microseconds);
// Sleeps for at most `sleep` microseconds.
void waker_wait(Waker *waker, unsigned seen, uint64_t sleep);

// With so many cores, a thread that polls takes nothing from those that work.
enum { CORES_TO_SPARE = 8 };

// For each round of a polling loop. Where cores are few, the thread waited for may need this one.
void spin_once(void);
