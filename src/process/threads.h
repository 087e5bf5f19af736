// Threads for calls that may block. Work never waits for other work, since a thread is started
// whenever none is idle. libuv's pool stays free for `fs`.
#pragma once

#include "list.h"

typedef struct Work {
  Link link;
  void (*run)(struct Work *work);
} Work;

// False if there is no thread to run it. The same Work may be given again once `run` has begun.
bool threads_run(Work *work, void (*run)(Work *work));
