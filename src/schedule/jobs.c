#include "jobs.h"

#include "../bind/environment.h"
#include "../process/exit.h"
#include "../process/signals.h"

// The limit is each context's own, so that one context's builds do not hold up another's.
enum { MOST_RUNNING_IN_A_CONTEXT = 8, PAUSE_MICROSECONDS = 10000 };

const Type job_type = {
    .name = "job", .destroy = task_destroy, .destroys_inline = true, .on_close = task_close};

static OsMutex lock = OS_MUTEX_INIT;
static Link waiting = {&waiting, &waiting};
static Link running = {&running, &running};

static Job *job_at(Link *link) { return CONTAINER_OF(link, Job, link); }

static void end(Job *job) {
  Inbox *inbox = job->task.inbox;
  inbox_post(&job->task, NULL);
  inbox_work_end(inbox);
}

// With the lock held.
static bool may_start(const Job *job) {
  const ContextState *state = job->task.object.context_state;
  if (state && state->running_jobs >= MOST_RUNNING_IN_A_CONTEXT) return false;
  for (Link *link = running.next; job->key && link != &running; link = link->next) {
    if (job_at(link)->key == job->key) return false;
  }
  return true;
}

static void run_job(Work *work);

// With the lock held. False if there is no thread for it.
static bool start(Job *job) {
  ContextState *state = job->task.object.context_state;
  if (!threads_run(&job->work, run_job)) return false;
  job->has_started = true;
  list_remove(&job->link);
  list_append(&running, &job->link);
  if (state) state->running_jobs++;
  return true;
}

static void start_successors(Job *job) {
  ContextState *state = job->task.object.context_state;
  os_lock(&lock);
  list_remove(&job->link);
  if (state) state->running_jobs--;
  for (Link *next, *link = waiting.next; link != &waiting; link = next) {
    next = link->next;
    // There is always a thread, if only this one.
    if (may_start(job_at(link))) start(job_at(link));
  }
  os_unlock(&lock);
}

static void run_job(Work *work) {
  Job *job = CONTAINER_OF(work, Job, work);
  if (job->calls_no_driver) {
    job->run(job);
  } else if (!inbox_is_closed(job->task.inbox)) {
    driver_work_begin();
    signals_guard_begin();
    driver_enter(job->task.object.context_state);
    job->run(job);
    driver_leave(job->task.object.context_state);
    signals_guard_end();
    driver_work_end();
  }
  start_successors(job);
  end(job);
}

void *job_create(Call *call, size_t size, void *parent, void (*run)(Job *job)) {
  Job *job = task_create(call, call->state->inbox, &job_type, size, parent);
  if (job) job->run = run;
  return job;
}

static napi_value open_handle(Call *call, Job *job) {
  job->task.handle = handle_open(call, job);
  return make_number(call, (double)job->task.handle);
}

napi_value job_start(Call *call, Job *job) {
  napi_value handle = job ? open_handle(call, job) : NULL;
  if (!job || call->failure) {
    object_release(job);
    return NULL;
  }
  inbox_work_begin(job->task.inbox);
  os_lock(&lock);
  list_append(&waiting, &job->link);
  bool has_no_thread = may_start(job) && !start(job);
  if (has_no_thread) list_remove(&job->link);
  os_unlock(&lock);
  if (has_no_thread) {
    task_check(&job->task, CL_OUT_OF_HOST_MEMORY, "Starting a thread");
    end(job);
  }
  return handle;
}

void job_cancel(Job *job) {
  os_lock(&lock);
  bool is_waiting = !job->has_started && job->link.next;
  if (is_waiting) list_remove(&job->link);
  os_unlock(&lock);
  if (!is_waiting) return;
  task_check(&job->task, STATUS_CANCELLED, NULL);
  end(job);
}

static void run_pause(Job *job) { os_sleep(PAUSE_MICROSECONDS); }

// (): a task that ends after a moment. A test runner can replace JS's timers, and not this.
static napi_value start_pause(Call *call) {
  Job *job = job_create(call, sizeof *job, NULL, run_pause);
  if (job) job->calls_no_driver = true;
  return job_start(call, job);
}

// (): a task that has ended already, which JS hears of in a later turn of the event loop.
static napi_value next_turn(Call *call) {
  Job *job = job_create(call, sizeof(Job), NULL, NULL);
  if (!job) return NULL;
  napi_value handle = open_handle(call, job);
  inbox_post(&job->task, NULL);
  return handle;
}

const Method job_methods[] = {{"pause", start_pause}, {"nextTurn", next_turn}, {0}};
