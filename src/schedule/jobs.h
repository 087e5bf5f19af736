// Long driver calls, such as builds, on threads of our own: libuv's pool stays free for `fs`.
#pragma once

#include "../bind/inbox.h"

typedef struct Job Job;

struct Job {
  Task task;
  void (*run)(Job *job);
  bool calls_no_driver;
};

// A zeroed struct that starts with a Job. It keeps `parent` alive, and runs inside its context.
void *job_create(Call *call, size_t size, void *parent, void (*run)(Job *job));
// Takes over the caller's reference, also after a failure, and gives the task's handle.
napi_value job_start(Call *call, Job *job);
