#include "inbox.h"

#include "../process/waker.h"
#include "environment.h"

// Copying more than this in one turn would hold up the event loop.
enum { DELIVERY_BYTES = 8 << 20, SPIN_MICROSECONDS = 50 };

struct Inbox {
  Object object;
  // Guards the threadsafe function too, which Node frees soon after `closed` is set.
  OsMutex lock;
  napi_threadsafe_function wake;
  TaskList finished;
  bool sleeping;
  atomic_bool closed;
  atomic_bool has_news;
  atomic_int working;
  // Taken from `finished` and not yet delivered. Only the JS thread uses it.
  TaskList taken;
};

void task_destroy(Object *object) {
  Task *task = (Task *)object;
  if (task->dispose) task->dispose(task);
  object_release(task->inbox);
}

void task_close(napi_env env, Object *object) {
  Task *task = (Task *)object;
  if (task->kept) (void)napi_delete_reference(env, task->kept);
  task->kept = NULL;
}

void *task_create(Call *call, Inbox *inbox, const Type *type, size_t size, void *parent) {
  Task *task = object_create(call, type, size, parent);
  if (task) task->inbox = object_retain(inbox);
  return task;
}

bool task_check(Task *task, cl_int status, const char *routine) {
  if (status != CL_SUCCESS && task->status == CL_SUCCESS) {
    task->status = status;
    task->routine = routine;
  }
  return task->status == CL_SUCCESS;
}

bool task_check_reason(Task *task, const char *reason, const char *routine) {
  if (task->status == CL_SUCCESS) task->reason = reason;
  return task_check(task, reason ? CL_OUT_OF_RESOURCES : CL_SUCCESS, routine);
}

static void destroy_inbox(Object *object) { os_mutex_destroy(&((Inbox *)object)->lock); }

static const Type inbox_type = {.name = "inbox", .destroy = destroy_inbox, .destroys_inline = true};

Inbox *inbox_create(Call *call, napi_value on_wake) {
  napi_value name = make_text(call, "opencl-napi");
  Inbox *inbox = object_create(call, &inbox_type, sizeof *inbox, NULL);
  if (!inbox) return NULL;
  os_mutex_init(&inbox->lock);
  if (call_node(call, napi_create_threadsafe_function(call->env, on_wake, NULL, name, 0, 1, NULL,
                                                      NULL, NULL, NULL, &inbox->wake)) &&
      call_node(call, napi_unref_threadsafe_function(call->env, inbox->wake))) {
    return inbox;
  }
  object_release(inbox);
  return NULL;
}

static void wake_locked(Inbox *inbox) {
  if (!inbox->sleeping || inbox_is_closed(inbox)) return;
  inbox->sleeping = false;
  // It fails only when the JS thread is ending, and then nobody is listening.
  (void)napi_call_threadsafe_function(inbox->wake, NULL, napi_tsfn_nonblocking);
}

void tasks_release(TaskList tasks) {
  for (Task *task; (task = tasks_shift(&tasks));) object_release(task);
}

TaskList inbox_try_post(Inbox *inbox, TaskList tasks) {
  if (!tasks.first) return tasks;
  os_lock(&inbox->lock);
  bool open = !inbox_is_closed(inbox);
  if (open) {
    if (inbox->finished.first) inbox->finished.last->next = tasks.first;
    else inbox->finished.first = tasks.first;
    inbox->finished.last = tasks.last;
    atomic_store(&inbox->has_news, true);
    wake_locked(inbox);
  }
  os_unlock(&inbox->lock);
  return open ? (TaskList){0} : tasks;
}

void inbox_post(Task *task, JsStep step) {
  TaskList one = {0};
  task->step = step;
  tasks_push(&one, task);
  // The JS thread may free the task, and with it the inbox, as soon as it is posted.
  Inbox *inbox = object_retain(task->inbox);
  tasks_release(inbox_try_post(inbox, one));
  object_release(inbox);
}

static void remove_from(TaskList *list, const Task *unwanted) {
  TaskList all = *list;
  *list = (TaskList){0};
  for (Task *task; (task = tasks_shift(&all));) {
    if (task != unwanted) tasks_push(list, task);
  }
}

void inbox_withdraw(Task *task) {
  Inbox *inbox = task->inbox;
  os_lock(&inbox->lock);
  remove_from(&inbox->finished, task);
  os_unlock(&inbox->lock);
  remove_from(&inbox->taken, task);
  task->step = NULL;
}

void inbox_work_begin(Inbox *inbox) {
  object_retain(inbox);
  atomic_fetch_add(&inbox->working, 1);
}

void inbox_work_end(Inbox *inbox) {
  if (atomic_fetch_sub(&inbox->working, 1) == 1) {
    // What is left waits for user events, and should no longer keep the process alive.
    os_lock(&inbox->lock);
    wake_locked(inbox);
    os_unlock(&inbox->lock);
  }
  object_release(inbox);
}

static TaskList take_finished(Inbox *inbox) {
  os_lock(&inbox->lock);
  TaskList tasks = inbox->finished;
  inbox->finished = (TaskList){0};
  atomic_store(&inbox->has_news, false);
  os_unlock(&inbox->lock);
  return tasks;
}

void inbox_close(Inbox *inbox) {
  atomic_store(&inbox->closed, true);
  tasks_release(take_finished(inbox));
  tasks_release(inbox->taken);
  inbox->taken = (TaskList){0};
}

bool inbox_is_closed(Inbox *inbox) { return atomic_load(&inbox->closed); }

bool inbox_is_idle(Inbox *inbox) { return atomic_load(&inbox->working) == 0; }

void inbox_wait_until_idle(Inbox *inbox, uint64_t microseconds) {
  uint64_t end = os_microseconds() + microseconds;
  while (!inbox_is_idle(inbox) && os_microseconds() < end) os_sleep(200);
}

// A short command ends sooner than the event loop would come round again.
static void spin_until_news(Inbox *inbox) {
  uint64_t end = os_microseconds() + SPIN_MICROSECONDS;
  while (!atomic_load(&inbox->has_news) && os_microseconds() < end) spin_once();
}

// (out, spins): writes the handles of finished tasks, and gives their count. A negative one has a
// failure or a value to be fetched with `result`; the others are closed already.
static napi_value collect(Call *call) {
  Inbox *inbox = call->state->inbox;
  Words out = argument_words(call, 0);
  if (argument_flag(call, 1) && !inbox->taken.first) spin_until_news(inbox);
  if (!inbox->taken.first && atomic_load(&inbox->has_news)) inbox->taken = take_finished(inbox);

  double *next = (double *)out.next;
  size_t copied = 0;
  while (inbox->taken.first && next != out.end && copied < DELIVERY_BYTES) {
    Task *task = tasks_shift(&inbox->taken);
    JsStep step = task->step;
    task->step = NULL;
    if (step) copied += step(call, task);
    else if (task->deliver) copied += task->deliver(call, task);
    if (!step && task->handle) {
      bool plain = task->status == CL_SUCCESS && !task->result;
      *next++ = plain ? (double)task->handle : -(double)task->handle;
      task->is_collected = true;
      if (plain) handle_close(call->env, &call->state->handles, task->handle);
    }
    object_release(task);
  }
  return make_number(call, (double)(next - out.next));
}

// (handle): { status, routine, reason, value } of a task from `collect`, whose handle it closes.
static napi_value result(Call *call) {
  Object *object = argument_object(call, 0, NULL);
  if (!object) return NULL;
  Task *task = (Task *)object;
  if (object->type->destroy != task_destroy || !task->is_collected) {
    return call_fail(call, FAILURE_TYPE, "The addon expected a collected task");
  }
  napi_value record = make_record(call);
  record_set(call, record, "status", make_number(call, task->status));
  record_set(call, record, "routine", make_text(call, task->routine));
  if (task->reason) record_set(call, record, "reason", make_text(call, task->reason));
  if (task->result && !call->failure) record_set(call, record, "value", task->result(call, task));
  handle_close(call->env, &call->state->handles, task->handle);
  return record;
}

// (listens, keepsAlive): stops polling. With `listens`, JS is woken when there is news, and with
// `keepsAlive` the process stays alive for it while some thread is working.
static napi_value sleep_until_news(Call *call) {
  Inbox *inbox = call->state->inbox;
  bool listens = argument_flag(call, 0);
  bool keeps_alive = argument_flag(call, 1);
  os_lock(&inbox->lock);
  bool has_news = inbox->finished.first || inbox->taken.first;
  inbox->sleeping = listens;
  if (has_news) wake_locked(inbox);
  keeps_alive &= has_news || !inbox_is_idle(inbox);
  os_unlock(&inbox->lock);
  call_node(call, keeps_alive ? napi_ref_threadsafe_function(call->env, inbox->wake)
                              : napi_unref_threadsafe_function(call->env, inbox->wake));
  return NULL;
}

const Method inbox_methods[] = {
    {"collect", collect}, {"result", result}, {"sleep", sleep_until_news}, {0}};
