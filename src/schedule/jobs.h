// A job is work on a thread of the addon's own: usually a long driver call, such as a build.
#pragma once

#include "../bind/inbox.h"

typedef struct Job Job;

struct Job {
  Task task;
  void (*run)(Job *job);
  bool calls_no_driver;
  // Jobs with the same key, unless it is 0, run one after another and hold no thread meanwhile.
  uint64_t key;
  // In the list of waiting jobs or of running ones.
  Link link;
  bool has_started;
  Work work;
};

extern const Type job_type;

// A zeroed struct that starts with a Job. It keeps `parent` alive.
void *job_create(Call *call, size_t size, void *parent, void (*run)(Job *job));
// Takes over the caller's reference, also after a failure, and gives the task's handle.
napi_value job_start(Call *call, Job *job);
// Ends it with STATUS_CANCELLED, unless it has started.
void job_cancel(Job *job);

extern const Method job_methods[];
