// Tasks are work that ends on another thread. Finished ones wait in the inbox for their JS thread.
#pragma once

#include "object.h"

typedef struct Inbox Inbox;
typedef struct Task Task;

// Statuses of our own, outside OpenCL's range. lib/backend/errors.js has the same numbers.
enum { STATUS_HOST_MEMORY_GONE = -100001 };

struct Task {
  Object object;
  Inbox *inbox;
  // 0 for work that JS does not know about.
  uint64_t handle;
  cl_int status;
  const char *routine;
  bool collected;
  Task *next;
  // Optional, on the JS thread: last steps before JS hears of it. Gives the bytes that it copied.
  size_t (*deliver)(Call *call, Task *task);
  // Optional, on the JS thread: what the promise gets, also after a failure.
  napi_value (*result)(Call *call, Task *task);
  // Optional, on any thread: frees what the task owns, without calling the driver.
  void (*dispose)(Task *task);
  // A JS value that `deliver` needs.
  napi_ref kept;
};

typedef struct {
  Task *first;
  Task *last;
} TaskList;

static inline void list_push(TaskList *list, Task *task) {
  task->next = NULL;
  if (list->first) list->last->next = task;
  else list->first = task;
  list->last = task;
}

static inline Task *list_shift(TaskList *list) {
  Task *task = list->first;
  if (task) list->first = task->next;
  return task;
}

// The members that every task's Type has.
void task_destroy(Object *object);
void task_close(napi_env env, Object *object);

void *task_create(Call *call, const Type *type, size_t size, void *parent);
// Records the first failure, and says whether the task is still without one.
bool task_check(Task *task, cl_int status, const char *routine);

// `on_wake` is called on the JS thread when there is news after `sleep`.
Inbox *inbox_create(Call *call, napi_value on_wake);
// Takes over one reference to each task.
void inbox_post(Inbox *inbox, TaskList tasks);
// Bracket a time in which some thread can finish tasks without help from JS.
void inbox_work_begin(Inbox *inbox);
void inbox_work_end(Inbox *inbox);
// From now on nothing is delivered, and work that has not started is cancelled.
void inbox_close(Inbox *inbox);
bool inbox_is_closed(Inbox *inbox);
bool inbox_is_idle(Inbox *inbox);
void inbox_wait_until_idle(Inbox *inbox, uint64_t microseconds);

extern const Method inbox_methods[];
