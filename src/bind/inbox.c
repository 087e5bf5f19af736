#include "inbox.h"

#include "../process/waker.h"
#include "environment.h"

// Copying more than this in one turn would hold up the event loop.
enum { DELIVERY_BYTES = 8 << 20, LINGER_MICROSECONDS = 50 };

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

void *task_create(Call *call, const Type *type, size_t size, void *parent) {
  Task *task = object_create(call, type, size, parent);
  if (task) task->inbox = object_retain(call->state->inbox);
  return task;
}

bool task_check(Task *task, cl_int status, const char *routine) {
  if (status != CL_SUCCESS && task->status == CL_SUCCESS) {
    task->status = status;
    task->routine = routine;
  }
  return task->status == CL_SUCCESS;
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

static void release_all(TaskList tasks) {
  for (Task *task; (task = list_shift(&tasks));) object_release(task);
}

void inbox_post(Inbox *inbox, TaskList tasks) {
  if (!tasks.first) return;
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
  if (!open) release_all(tasks);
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
  release_all(take_finished(inbox));
  release_all(inbox->taken);
  inbox->taken = (TaskList){0};
}

bool inbox_is_closed(Inbox *inbox) { return atomic_load(&inbox->closed); }

bool inbox_is_idle(Inbox *inbox) { return atomic_load(&inbox->working) == 0; }

void inbox_wait_until_idle(Inbox *inbox, uint64_t microseconds) {
  uint64_t end = os_microseconds() + microseconds;
  while (!inbox_is_idle(inbox) && os_microseconds() < end) os_sleep(200);
}

// A short command ends sooner than the event loop would come round again.
static void linger(Inbox *inbox) {
  uint64_t end = os_microseconds() + LINGER_MICROSECONDS;
  while (!atomic_load(&inbox->has_news) && os_microseconds() < end) spin_once();
}

// (out, linger): writes the handles of finished tasks, and gives their count. A negative one has a
// failure or a value to be fetched with `result`; the others are closed already.
static napi_value collect(Call *call) {
  Inbox *inbox = call->state->inbox;
  Words out = argument_words(call, 0);
  if (argument_flag(call, 1) && !inbox->taken.first) linger(inbox);
  if (!inbox->taken.first && atomic_load(&inbox->has_news)) inbox->taken = take_finished(inbox);

  double *next = (double *)out.next;
  size_t copied = 0;
  while (inbox->taken.first && next != out.end && copied < DELIVERY_BYTES) {
    Task *task = list_shift(&inbox->taken);
    if (task->deliver) copied += task->deliver(call, task);
    if (task->handle) {
      bool plain = task->status == CL_SUCCESS && !task->result;
      *next++ = plain ? (double)task->handle : -(double)task->handle;
      if (plain) handle_close(call->env, &call->state->handles, task->handle);
      task->collected = true;
    }
    object_release(task);
  }
  return make_number(call, (double)(next - out.next));
}

// (handle): { status, routine, value } of a collected task, whose handle it closes.
static napi_value result(Call *call) {
  Object *object = argument_object(call, 0, NULL);
  if (!object) return NULL;
  Task *task = (Task *)object;
  if (object->type->destroy != task_destroy || !task->collected) {
    return call_fail(call, FAILURE_TYPE, "The addon expected a collected task");
  }
  napi_value record = make_record(call);
  record_set(call, record, "status", make_number(call, task->status));
  record_set(call, record, "routine", make_text(call, task->routine));
  if (task->result && !call->failure) record_set(call, record, "value", task->result(call, task));
  handle_close(call->env, &call->state->handles, task->handle);
  return record;
}

// (pending): stops polling, unless there is news, in which case it gives false. The process stays
// alive while JS has tasks pending and some thread is working.
static napi_value sleep_until_news(Call *call) {
  Inbox *inbox = call->state->inbox;
  bool pending = argument_flag(call, 0);
  os_lock(&inbox->lock);
  bool quiet = !inbox->finished.first && !inbox->taken.first;
  inbox->sleeping = quiet && pending;
  bool keep_alive = inbox->sleeping && !inbox_is_idle(inbox);
  os_unlock(&inbox->lock);
  call_node(call, keep_alive ? napi_ref_threadsafe_function(call->env, inbox->wake)
                             : napi_unref_threadsafe_function(call->env, inbox->wake));
  return make_flag(call, quiet);
}

const Method inbox_methods[] = {
    {"collect", collect}, {"result", result}, {"sleep", sleep_until_news}, {0}};
