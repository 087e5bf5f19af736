#include "context.h"

#include "../bind/environment.h"
#include "../bind/query.h"
#include "../schedule/jobs.h"
#include "../schedule/runner.h"
#include "methods.h"

enum { CONTEXT_WEIGHT = 16 << 20, MAX_PROPERTIES = 8 };
// A pool takes at most this part of the memory that it draws on.
enum { POOL_FRACTION = 16, LARGEST_HOST_POOL_BYTES = 256 << 20 };

static void destroy(Object *object) {
  Context *context = (Context *)object;
  driver_enter(&context->state);
  runner_destroy(context->state.runner);
  pool_destroy(&context->buffers);
  pool_destroy(&context->staging.pool);
  if (context->state.spare_queue) (void)cl.clReleaseCommandQueue(context->state.spare_queue);
  if (context->state.handle) (void)cl.clReleaseContext(context->state.handle);
  driver_leave(&context->state);
  device_list_free(&context->devices);
  object_release(context->staging.inbox);
  os_mutex_destroy(&context->state.lock);
  os_mutex_destroy(&context->state.mapping_lock);
}

static cl_int query(Call *call, Object *object, Query *query) {
  return QUERY(query, clGetContextInfo, ((Context *)object)->state.handle);
}

const Type context_type = {.name = "Context", .destroy = destroy, .query = query};

Context *next_context(Call *call, Words *words) {
  return next_object(call, words, &context_type, NULL);
}

bool context_check_device(Call *call, const Context *context, const Device *device) {
  if (!call->failure && !device_list_find(&context->devices, device, NULL)) {
    call_fail(call, FAILURE_TYPE, "The Device is not one of the context's devices");
  }
  return !call->failure;
}

typedef struct {
  Job job;
  size_t host_bytes;
  cl_context_properties properties[2 * (MAX_PROPERTIES + 1) + 1];
} Creation;

static size_t pool_limit(size_t limit, cl_ulong memory) {
  return memory / POOL_FRACTION < limit ? (size_t)(memory / POOL_FRACTION) : limit;
}

static void start_pools(Context *context, size_t host_bytes) {
  ContextState *state = &context->state;
  const DeviceList *devices = &context->devices;
  size_t on_host = pool_limit(LARGEST_HOST_POOL_BYTES, host_bytes);
  size_t on_device = state->quirks & QUIRK_CHECKS_ACCESSES ? 0 : LARGEST_POOL_BYTES;
  for (size_t i = 0; i < devices->count; i++) {
    on_device = pool_limit(on_device, query_number(devices->handles[i], CL_DEVICE_GLOBAL_MEM_SIZE));
    if (devices->items[i]->shares_host_memory && on_device > on_host) on_device = on_host;
  }
  pool_init(&context->buffers, state, on_device);
  pool_init(&context->staging.pool, state, on_host);
  context->staging.pins = state->spare_queue && !devices->items[0]->shares_host_memory;
}

static void run_creation(Job *job) {
  Context *context = (Context *)job->task.object.parent;
  const DeviceList *devices = &context->devices;
  cl_int status = CL_SUCCESS;
  // PoCL starts its threads again for a context that follows the release of its last.
  os_kernel_stacks_begin();
  cl_context handle = cl.clCreateContext(((Creation *)job)->properties, devices->count,
                                         devices->handles, NULL, NULL, &status);
  os_kernel_stacks_end();
  if (!task_check(&job->task, status, "clCreateContext")) return;
  context->state.handle = handle;
  // Without it, transfers use ordinary memory.
  context->state.spare_queue = cl.clCreateCommandQueue(handle, devices->handles[0], 0, NULL);
  start_pools(context, ((Creation *)job)->host_bytes);
}

static napi_value creation_result(Call *call, Task *task) {
  return task->status ? NULL : handle_return(call, object_retain(task->object.parent));
}

static void combine_devices(Context *context) {
  context->support = context->devices.items[0]->support;
  context->state.quirks = context->devices.items[0]->quirks;
  for (size_t i = 0; i < context->devices.count; i++) {
    const Device *device = context->devices.items[i];
    context->state.quirks &= device->quirks;
    cl_ulong max_allocation = query_number(device->handle, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (max_allocation > context->max_allocation) context->max_allocation = max_allocation;
    if (device->support.version < context->support.version) {
      context->support.version = device->support.version;
    }
    for (size_t need = 0; need < NEED_COUNT; need++) {
      if (!context->support.lacks[need]) context->support.lacks[need] = device->support.lacks[need];
    }
  }
}

// ([the process's memory, count, devices..., count, (GL property, high, low)...]): a task that
// gives the context's handle.
static napi_value create_context(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = object_create(call, &context_type, sizeof *context, NULL);
  if (!context) return NULL;
  context_state_init(&context->state, &context->object);
  context->staging.inbox = object_retain(call->state->inbox);
  context->object.context_state = &context->state;
  context->object.weight = CONTEXT_WEIGHT;
  size_t host_bytes = next_size(call, &words);
  next_devices(call, &words, &context->devices);
  size_t count = next_count(call, &words);
  if (count > MAX_PROPERTIES) call_fail(call, FAILURE_RANGE, "Too many context properties");

  Creation *creation = job_create(call, sizeof *creation, context, run_creation);
  if (creation) {
    creation->job.task.result = creation_result;
    creation->host_bytes = host_bytes;
    combine_devices(context);
    // That is a quarter of the memory on most devices.
    context->state.most_garbage_bytes = context->max_allocation;
    context->shares_gl = count > 0;
    if (context->shares_gl) call_require(call, &context->support, NEED_clCreateFromGLBuffer);
    cl_context_properties *next = creation->properties;
    *next++ = CL_CONTEXT_PLATFORM;
    *next++ = (cl_context_properties)context->devices.items[0]->platform;
    for (size_t i = 0; i < count; i++) {
      *next++ = (cl_context_properties)next_size(call, &words);
      *next++ = (cl_context_properties)next_uint64(call, &words);
    }
  }
  object_release(context);
  return job_start(call, (Job *)creation);
}

// (the handle of a context, or of anything in one): whether the loss of any daemon strands it.
static napi_value needs_daemons(Call *call) {
  const Object *object = argument_object(call, 0, NULL);
  if (!object || !object->context_state) return make_flag(call, false);
  const DeviceList *devices = &((Context *)object->context_state->owner)->devices;
  bool needs = false;
  for (size_t i = 0; i < devices->count; i++) {
    if (devices->items[i]->quirks & QUIRK_NEEDS_ALL_DAEMONS) needs = true;
  }
  return make_flag(call, needs);
}

const Method context_methods[] = {
    {"createContext", create_context}, {"needsDaemons", needs_daemons}, {0}};
