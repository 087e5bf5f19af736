#include "jobs.h"

#include "../bind/environment.h"
#include "../process/exit.h"
#include "../process/signals.h"

enum { MAX_THREADS = 8 };

static const Type job_type = {
    .name = "job", .destroy = task_destroy, .destroys_inline = true, .on_close = task_close};

static OsMutex lock = OS_MUTEX_INIT;
static TaskList waiting;
static unsigned thread_count;

static void run_job(Job *job) {
  Inbox *inbox = job->task.inbox;
  if (job->calls_no_driver) {
    job->run(job);
  } else if (!inbox_is_closed(inbox)) {
    driver_work_begin();
    signals_guard_begin();
    driver_enter(job->task.object.context_state);
    job->run(job);
    driver_leave(job->task.object.context_state);
    signals_guard_end();
    driver_work_end();
  }
  TaskList finished = {0};
  list_push(&finished, &job->task);
  inbox_post(inbox, finished);
  inbox_work_end(inbox);
}

static void *run_jobs(void *unused) {
  for (;;) {
    os_lock(&lock);
    Job *job = (Job *)list_shift(&waiting);
    if (!job) thread_count--;
    os_unlock(&lock);
    if (!job) return NULL;
    run_job(job);
  }
}

void *job_create(Call *call, size_t size, void *parent, void (*run)(Job *job)) {
  Job *job = task_create(call, &job_type, size, parent);
  if (job) job->run = run;
  return job;
}

static bool queue_job(Job *job) {
  os_lock(&lock);
  if (thread_count < MAX_THREADS && os_thread_start(run_jobs, NULL)) thread_count++;
  bool queued = thread_count > 0;
  if (queued) {
    inbox_work_begin(job->task.inbox);
    list_push(&waiting, object_retain(job));
  }
  os_unlock(&lock);
  return queued;
}

napi_value job_start(Call *call, Job *job) {
  uint64_t handle = job ? handle_open(call, job) : 0;
  if (handle) {
    job->task.handle = handle;
    if (!queue_job(job)) {
      call_driver(call, CL_OUT_OF_HOST_MEMORY, "starting a thread");
      handle_close(call->env, &call->state->handles, handle);
    }
  }
  object_release(job);
  return make_number(call, (double)handle);
}
