// Registration, the state of each JS thread, and the entry into every method.
#include <stdlib.h>

#include "bind/environment.h"
#include "bind/query.h"
#include "bind/reaper.h"
#include "cache/saver.h"
#include "cache/scratch.h"
#include "cache/variables.h"
#include "commands/enqueue.h"
#include "memory/pool.h"
#include "objects/methods.h"
#include "process/exit.h"
#include "schedule/cancel.h"
#include "schedule/jobs.h"

// How long an ending thread waits for work that is in the driver. The exit guard covers the rest.
enum { PROCESS_PATIENCE_MICROSECONDS = 500000, WORKER_PATIENCE_MICROSECONDS = 5000000 };
enum { RECLAIM_PATIENCE_MICROSECONDS = 30000, MAX_METHODS = 80 };

typedef struct {
  const Method *method;
  Environment *state;
} Binding;

typedef struct {
  Environment state;
  napi_env env;
  // Set as the thread ends, unless the driver still has work of its.
  Inbox *quiet_inbox;
  Binding bindings[MAX_METHODS];
} Instance;

static atomic_bool process_is_ending;

static void throw_failure(const Call *failed) {
  bool pending = false;
  if (napi_is_exception_pending(failed->env, &pending) != napi_ok || pending) return;
  Call call = {.env = failed->env};
  napi_value details[] = {make_number(&call, failed->failure), make_text(&call, failed->message),
                          make_number(&call, failed->status), make_text(&call, failed->routine)};
  napi_value create = NULL;
  napi_value error = NULL;
  if (failed->state->create_error &&
      call_node(&call, napi_get_reference_value(call.env, failed->state->create_error, &create)) &&
      call_node(&call, napi_call_function(call.env, create, create, 4, details, &error))) {
    (void)napi_throw(call.env, error);
  } else {
    (void)napi_throw_error(call.env, NULL, failed->message);
  }
}

static napi_value initialize(Call *call);

// What JS has released may lie in a pool, or still be waiting for the reaper. A method that failed
// has changed nothing, so it can run again.
static napi_value run_method(Call *call, const Method *method) {
  napi_value value = method->run(call);
  if (call->failure != FAILURE_DRIVER || !is_out_of_memory(call->status)) return value;
  reaper_wait(0, RECLAIM_PATIENCE_MICROSECONDS);
  pools_reclaim();
  call->failure = FAILURE_NONE;
  return method->run(call);
}

static napi_value enter(napi_env env, napi_callback_info info) {
  Call call;
  size_t count = MAX_ARGUMENTS;
  Binding *binding = NULL;
  if (napi_get_cb_info(env, info, &count, call.arguments, NULL, (void **)&binding) != napi_ok) {
    return NULL;
  }
  // Set one by one, since clearing the message would be much of the cost of a small call.
  call.env = env;
  call.state = binding->state;
  call.failure = FAILURE_NONE;
  call.status = CL_SUCCESS;
  call.routine = NULL;

  bool usable = call.state->inbox || binding->method->run == initialize;
  napi_value value = usable ? run_method(&call, binding->method)
                            : call_fail(&call, FAILURE_TYPE, "The addon is not initialized");
  if (!call.failure) return value;
  throw_failure(&call);
  return NULL;
}

static void note_whether_quiet(Instance *instance) {
  Inbox *inbox = instance->state.inbox;
  if (!instance->quiet_inbox && inbox_is_idle(inbox)) instance->quiet_inbox = object_retain(inbox);
}

static void on_thread_end(void *data) {
  Instance *instance = data;
  Environment *state = &instance->state;
  inbox_close(state->inbox);
  handles_close_all(instance->env, &state->handles);
  if (!atomic_load(&process_is_ending)) {
    inbox_wait_until_idle(state->inbox, WORKER_PATIENCE_MICROSECONDS);
  }
  note_whether_quiet(instance);
  exit_guard_arm();
  if (state->create_error) (void)napi_delete_reference(instance->env, state->create_error);
  if (state->move_buffer) (void)napi_delete_reference(instance->env, state->move_buffer);
  if (state->transfer) (void)napi_delete_reference(instance->env, state->transfer);
  object_release(state->inbox);
  *state = (Environment){0};
}

// (createError, onWake, moveBuffer, ArrayBuffer.prototype.transfer or undefined, finalizes
// anywhere)
static napi_value initialize(Call *call) {
  Environment *state = call->state;
  if (state->inbox) return call_fail(call, FAILURE_TYPE, "The addon is initialized already");
  napi_valuetype kind = napi_undefined;
  call_node(call, napi_typeof(call->env, call->arguments[3], &kind));
  if (kind == napi_function) {
    call_node(call, napi_create_reference(call->env, call->arguments[3], 1, &state->transfer));
  }
  call_node(call, napi_create_reference(call->env, call->arguments[2], 1, &state->move_buffer));
  call_node(call, napi_create_reference(call->env, call->arguments[0], 1, &state->create_error));
  state->finalizes_anywhere = argument_flag(call, 4);
  state->inbox = inbox_create(call, call->arguments[1]);
  // Added after the inbox's threadsafe function, so it runs before Node frees that.
  if (state->inbox) call_node(call, napi_add_env_cleanup_hook(call->env, on_thread_end, state));
  return NULL;
}

// Memory outside V8's heap can make its compiler threads wait for a collection. On an abrupt exit
// Node waits for those threads and never collects, so the process would hang (nodejs/node#54918).
static void write_off_external_memory(Call *call) {
  int64_t bytes = 0;
  if (call_node(call, napi_adjust_external_memory(call->env, 0, &bytes))) {
    call_node(call, napi_adjust_external_memory(call->env, -bytes, &bytes));
  }
}

// (is abrupt): for the main thread's 'exit' event, since process.exit() runs no cleanup hook.
static napi_value shut_down(Call *call) {
  atomic_store(&process_is_ending, true);
  call->state->outlives_workers = true;
  if (argument_flag(call, 0)) write_off_external_memory(call);
  inbox_close(call->state->inbox);
  inbox_wait_until_idle(call->state->inbox, PROCESS_PATIENCE_MICROSECONDS);
  note_whether_quiet(CONTAINER_OF(call->state, Instance, state));
  exit_announce();
  return NULL;
}

static const Method addon_methods[] = {{"initialize", initialize}, {"shutDown", shut_down}, {0}};

static const Method *const all_methods[] = {
    addon_methods,       handle_methods,  inbox_methods,   query_methods,    platform_methods,
    device_methods,      context_methods, queue_methods,   event_methods,    buffer_methods,
    svm_methods,         pipe_methods,    image_methods,   sampler_methods,  gl_methods,
    host_memory_methods, build_methods,   program_methods, kernel_methods,   enqueue_methods,
    cancel_methods,      job_methods,     scratch_methods, variable_methods, saver_methods,
    function_methods,    usage_methods,   icd_methods,     trace_methods};

// This runs after the last finalizer of a view, which may have started an unmap and a release.
static void free_instance(napi_env env, void *data, void *unused) {
  Instance *instance = data;
  if (instance->quiet_inbox) {
    inbox_wait_until_idle(instance->quiet_inbox, PROCESS_PATIENCE_MICROSECONDS);
    reaper_wait(0, PROCESS_PATIENCE_MICROSECONDS);
    object_release(instance->quiet_inbox);
  }
  free(instance);
}

NAPI_MODULE_INIT() {
  Instance *instance = calloc(1, sizeof *instance);
  if (!instance || napi_set_instance_data(env, instance, free_instance, NULL) != napi_ok) {
    free(instance);
    (void)napi_throw_error(env, NULL, "opencl-napi could not allocate its state");
    return NULL;
  }
  instance->env = env;

  Call call = {.env = env};
  Binding *binding = instance->bindings;
  for (size_t i = 0; i < sizeof all_methods / sizeof(void *); i++) {
    for (const Method *method = all_methods[i]; method->name; method++, binding++) {
      if (binding == instance->bindings + MAX_METHODS) abort();
      *binding = (Binding){method, &instance->state};
      napi_value function = NULL;
      call_node(&call, napi_create_function(env, method->name, NAPI_AUTO_LENGTH, enter, binding,
                                            &function));
      record_set(&call, exports, method->name, function);
    }
  }
  if (call.failure) (void)napi_throw_error(env, NULL, call.message);
  return exports;
}
