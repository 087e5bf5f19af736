#include "queue.h"

#include "../bind/handles.h"
#include "../bind/query.h"
#include "methods.h"

// Mostly the pages of its thread's stack.
enum { QUEUE_WEIGHT = 512 << 10 };

static void destroy(Object *object) { lane_destroy((Lane *)object); }

static cl_int query(Call *call, Object *object, Query *query) {
  return QUERY(query, clGetCommandQueueInfo, ((Lane *)object)->queue);
}

const Type queue_type = {.name = "CommandQueue", .destroy = destroy, .query = query};

static void check_properties(Call *call, const Device *device, cl_command_queue_properties wanted) {
  cl_command_queue_properties host_properties =
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
  cl_command_queue_properties lacking =
      wanted & ~query_number(device->handle, CL_DEVICE_QUEUE_PROPERTIES);
  if (wanted & ~host_properties) {
    call_require(call, &device->support, NEED_DEVICE_QUEUE);
  } else if (lacking) {
    call_fail(call, FAILURE_UNSUPPORTED,
              "No support for %s queues: the device's queueProperties lack them",
              lacking & CL_QUEUE_PROFILING_ENABLE ? "profiling" : "out-of-order");
  }
}

// ([context, device, property bits, size of a device-side queue or 0]): a handle.
static napi_value create_queue(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  Device *device = next_object(call, &words, &device_type, NULL);
  cl_command_queue_properties bits = next_size(call, &words);
  size_t size = next_size(call, &words);
  if (context_check_device(call, context, device)) check_properties(call, device, bits);
  Queue *queue = object_create(call, &queue_type, sizeof *queue, context);
  if (!queue) return NULL;
  queue->context = context;
  queue->device = device;
  queue->on_device = bits & CL_QUEUE_ON_DEVICE;
  queue->lane.out_of_order = bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  queue->lane.profiling = bits & CL_QUEUE_PROFILING_ENABLE;
  queue->lane.object.weight = QUEUE_WEIGHT;
  queue->lane.device = device->handle;
  queue->lane.stack_bytes =
      device->runs_in_enqueue ? os_kernel_stack_bytes() : OS_USUAL_STACK_BYTES;

  cl_int status = CL_SUCCESS;
  cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, bits, size ? CL_QUEUE_SIZE : 0, size, 0};
  bool modern = supports(&device->support, NEED_clCreateCommandQueueWithProperties);
  driver_enter(&context->state);
  queue->lane.queue =
      modern ? cl.clCreateCommandQueueWithProperties(context->state.handle, device->handle, list,
                                                     &status)
             : cl.clCreateCommandQueue(context->state.handle, device->handle, bits, &status);
  driver_leave(&context->state);
  call_driver(call, status, modern ? "clCreateCommandQueueWithProperties" : "clCreateCommandQueue");
  return handle_return(call, queue);
}

static napi_value make_default_queue(Call *call) {
  Queue *queue = argument_object(call, 0, &queue_type);
  if (!queue) return NULL;
  if (!queue->on_device) {
    return call_fail(call, FAILURE_TYPE, "Only a device-side queue can be made the default");
  }
  if (!call_require(call, &queue->device->support, NEED_clSetDefaultDeviceCommandQueue))
    return NULL;
  call_driver(call,
              cl.clSetDefaultDeviceCommandQueue(queue->context->state.handle, queue->device->handle,
                                                queue->lane.queue),
              "clSetDefaultDeviceCommandQueue");
  return NULL;
}

const Method queue_methods[] = {
    {"createQueue", create_queue}, {"makeDefaultQueue", make_default_queue}, {0}};
