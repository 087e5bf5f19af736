// A task is work that ends on another thread: a command, a user event or a job. It then waits in
// the inbox of its JS thread, which is the only way by which JS hears of an end.
#pragma once

#include "object.h"

typedef struct Inbox Inbox;
typedef struct Task Task;

// Statuses of our own, outside OpenCL's range.
enum { STATUS_ARRAY_GONE = -100001, STATUS_CANCELLED = -100002 };

// Runs on the JS thread, and gives the number of bytes that it copied.
typedef size_t (*JsStep)(Call *call, Task *task);

struct Task {
  Object object;
  Inbox *inbox;
  // 0 for internal work, which JS does not know about.
  uint64_t handle;
  cl_int status;
  // Constant texts: the call that failed and, if the addon knows it, why.
  const char *routine;
  const char *reason;
  // `collect` has given its handle to JS.
  bool is_collected;
  Task *next;
  // Set while it is in the inbox because it needs the JS thread, and not because it has ended.
  JsStep step;
  // Optional: last steps before JS hears of its end.
  JsStep deliver;
  // Optional, on the JS thread: what JS gets beside the status, also after a failure.
  napi_value (*result)(Call *call, Task *task);
  // Optional, on any thread: frees what the task owns, without calling the driver.
  void (*dispose)(Task *task);
  // A JS value that its steps need.
  napi_ref kept;
};

typedef struct {
  Task *first;
  Task *last;
} TaskList;

static inline void tasks_push(TaskList *list, Task *task) {
  task->next = NULL;
  if (list->first) list->last->next = task;
  else list->first = task;
  list->last = task;
}

static inline Task *tasks_shift(TaskList *list) {
  Task *task = list->first;
  if (task) list->first = task->next;
  return task;
}

void tasks_release(TaskList tasks);

// The members that every task's Type has.
void task_destroy(Object *object);
void task_close(napi_env env, Object *object);

// `call` is NULL where a failure is not the caller's to hear of.
void *task_create(Call *call, Inbox *inbox, const Type *type, size_t size, void *parent);
// Records the first failure, and says whether the task is still without one.
bool task_check(Task *task, cl_int status, const char *routine);
// The same for a reason, or NULL, why the driver must not be called.
bool task_check_reason(Task *task, const char *reason, const char *routine);

// `on_wake` is called on the JS thread when there is news after `sleep`.
Inbox *inbox_create(Call *call, napi_value on_wake);
// Takes over one reference to each task. A closed inbox gives the list back instead.
TaskList inbox_try_post(Inbox *inbox, TaskList tasks);
// Takes over one reference. With a `step`, the task has not ended, and only needs that to be run.
void inbox_post(Task *task, JsStep step);
// On the JS thread: takes back a task that was posted, with its reference.
void inbox_withdraw(Task *task);
// Bracket a time in which some thread can end tasks without help from JS.
void inbox_work_begin(Inbox *inbox);
void inbox_work_end(Inbox *inbox);
// From now on nothing is delivered, and work that has not started is dropped.
void inbox_close(Inbox *inbox);
bool inbox_is_closed(Inbox *inbox);
bool inbox_is_idle(Inbox *inbox);
void inbox_wait_until_idle(Inbox *inbox, uint64_t microseconds);

extern const Method inbox_methods[];
