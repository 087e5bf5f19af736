// How much device memory a context has, and giving back what it does not use.
#include "../bind/handles.h"
#include "../bind/reaper.h"
#include "../schedule/jobs.h"
#include "context.h"
#include "methods.h"

// (context): { liveBytes, pooledBytes, peakBytes }
static napi_value memory_usage(Call *call) {
  Context *context = argument_object(call, 0, &context_type);
  if (!context) return NULL;
  napi_value usage = make_record(call);
  record_set(call, usage, "liveBytes",
             make_number(call, (double)atomic_load(&context->live_bytes)));
  record_set(call, usage, "pooledBytes", make_number(call, (double)pool_bytes(&context->buffers)));
  record_set(call, usage, "peakBytes", make_number(call, (double)context->peak_bytes));
  return usage;
}

typedef struct {
  Job job;
  // Not its parent, or it would have to wait among the context's builds.
  Context *context;
} Trim;

static void run_trim(Job *job) {
  Context *context = ((Trim *)job)->context;
  atomic_fetch_add(&context->state.trims, 1);
  // The garbage may hold buffers, which would go to the pool afterwards.
  reaper_flush(&context->state);
  pool_empty(&context->buffers);
  pool_empty(&context->staging.pool);
  reaper_flush(&context->state);
  atomic_fetch_sub(&context->state.trims, 1);
}

static void dispose_trim(Task *task) { object_release(((Trim *)task)->context); }

// (context): a task.
static napi_value trim(Call *call) {
  Context *context = argument_object(call, 0, &context_type);
  Trim *trimming = job_create(call, sizeof *trimming, NULL, run_trim);
  if (!trimming) return NULL;
  trimming->context = object_retain(context);
  trimming->job.task.dispose = dispose_trim;
  trimming->job.calls_no_driver = true;
  trimming->job.key = (uintptr_t)context;
  return job_start(call, &trimming->job);
}

const Method usage_methods[] = {{"memoryUsage", memory_usage}, {"trim", trim}, {0}};
