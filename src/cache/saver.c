#include "saver.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../process/os.h"
#include "../schedule/jobs.h"
#include "scratch.h"

enum { EXIT_PATIENCE_MICROSECONDS = 10000000, STOP_PATIENCE_MICROSECONDS = 100000 };
enum { POLL_MICROSECONDS = 10000 };

// The folders are those of lib/cache/requests.js.
static const char DUE[] = "saver/due";
static const char OPTIONAL_WORK[] = "saver/optional";

static OsMutex lock = OS_MUTEX_INIT;
static char *arguments;
static char *environment;
static uintptr_t process;
// The saver may have been ending when the last request came.
static bool called_again;
static bool stopped;
static atomic_bool abandoned;

static void *keep_running(void *unused) {
  os_lock(&lock);
  while (process) {
    uintptr_t running = process;
    os_unlock(&lock);
    os_process_wait(running);
    os_lock(&lock);
    bool needed = called_again && !(scratch_is_empty(DUE) && scratch_is_empty(OPTIONAL_WORK));
    called_again = false;
    process = needed && !stopped ? os_process_start(arguments, environment) : 0;
  }
  os_unlock(&lock);
  return NULL;
}

// It starts before this returns, so that it survives however soon this process is killed.
static void call_saver(void) {
  os_lock(&lock);
  called_again = process != 0;
  if (!process && arguments && !stopped) {
    process = os_process_start(arguments, environment);
    if (process && !os_thread_start(keep_running, NULL, OS_USUAL_STACK_BYTES)) process = 0;
  }
  os_unlock(&lock);
}

static bool is_running(void) {
  os_lock(&lock);
  bool running = process != 0;
  os_unlock(&lock);
  return running;
}

bool saver_request(const char *name, const Bytes *pieces, size_t count) {
  if (!scratch_write(name, pieces, count)) return false;
  call_saver();
  return true;
}

static bool is_saving(void) { return is_running() && !scratch_is_empty(DUE); }

static void stop(void) {
  os_lock(&lock);
  stopped = true;
  if (process) os_process_kill(process);
  os_unlock(&lock);
  // Its folder is about to be removed.
  uint64_t end = os_microseconds() + STOP_PATIENCE_MICROSECONDS;
  while (is_running() && os_microseconds() < end) os_sleep(200);
}

// Where only workers or a test runner's sandbox use the package, no JS hears that the process is
// ending. In a container the saver would end with it, so it gets a little time here.
bool saver_leave(void) {
  uint64_t end = os_microseconds() + EXIT_PATIENCE_MICROSECONDS;
  while (!atomic_load(&abandoned) && is_saving()) {
    if (os_microseconds() > end) return true;
    os_sleep(POLL_MICROSECONDS);
  }
  stop();
  return false;
}

static char *argument_list(Call *call, size_t index) {
  Bytes bytes = argument_bytes(call, index);
  char *list = call_allocate(call, bytes.length + 2, 1);
  if (list && bytes.length) memcpy(list, bytes.data, bytes.length);
  return list;
}

// (arguments, environment): how to start it, as texts with NULs between. The first call decides.
static napi_value set_saver(Call *call) {
  char *new_arguments = argument_list(call, 0);
  char *new_environment = argument_list(call, 1);
  os_lock(&lock);
  bool first = !call->failure && !arguments;
  if (first) {
    arguments = new_arguments;
    environment = new_environment;
  }
  os_unlock(&lock);
  if (first) return NULL;
  free(new_arguments);
  free(new_environment);
  return NULL;
}

typedef struct {
  Job job;
  char *name;
  Bytes pieces[2];
} Request;

static void run_request(Job *job) {
  Request *request = (Request *)job;
  if (!saver_request(request->name, request->pieces, 2)) {
    task_check(&job->task, CL_OUT_OF_RESOURCES, "Writing a request");
  }
}

static void dispose_request(Task *task) {
  Request *request = (Request *)task;
  free(request->name);
  free(request->pieces[0].data);
  free(request->pieces[1].data);
}

// (name, first line, bytes): a task, since the bytes may be a large source.
static napi_value request_of_saver(Call *call) {
  Request *request = job_create(call, sizeof *request, NULL, run_request);
  if (!request) return NULL;
  request->job.task.dispose = dispose_request;
  request->job.calls_no_driver = true;
  request->name = argument_text(call, 0);
  for (size_t i = 0; i < 2; i++) {
    size_t length = argument_bytes(call, i + 1).length;
    request->pieces[i] = (Bytes){(uint8_t *)argument_list(call, i + 1), length};
  }
  return job_start(call, &request->job);
}

static napi_value saver_is_running(Call *call) { return make_flag(call, is_running()); }
static napi_value saves_are_due(Call *call) { return make_flag(call, !scratch_is_empty(DUE)); }

// (): the main thread is exiting without them.
static napi_value abandon_saves(Call *call) {
  atomic_store(&abandoned, true);
  return NULL;
}

const Method saver_methods[] = {{"setSaver", set_saver},
                                {"requestOfSaver", request_of_saver},
                                {"saverIsRunning", saver_is_running},
                                {"savesAreDue", saves_are_due},
                                {"abandonSaves", abandon_saves},
                                {0}};
