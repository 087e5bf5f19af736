#include "host_memory.h"

#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../memory/copy.h"
#include "methods.h"

// Drivers use host memory in place only if it starts on a page.
enum { PAGE_BYTES = 4096 };

typedef struct {
  Object object;
  Bytes bytes;
  // One of these owns the bytes.
  Pinned pinned;
  void *allocation;
} HostArray;

static void destroy_host_array(Object *object) {
  HostArray *array = (HostArray *)object;
  if (array->pinned.buffer) pinned_free(&((Context *)object->parent)->staging, array->pinned);
  free(array->allocation);
}

static const Type host_array_type = {.name = "host array", .destroy = destroy_host_array};

static void allocate_pinned(Call *call, Context *context, HostArray *array) {
  if (!memory_check_size(call, context, array->bytes.length)) return;
  driver_enter(&context->context_state);
  cl_int status = pinned_allocate(&context->staging, array->bytes.length, &array->pinned);
  driver_leave(&context->context_state);
  if (!call_driver(call, status, "clCreateBuffer")) return;
  array->bytes.data = memset(array->pinned.data, 0, array->bytes.length);
}

static void allocate_ordinary(Call *call, HostArray *array) {
  uint8_t *start = array->allocation = call_allocate(call, array->bytes.length + PAGE_BYTES, 1);
  if (start) array->bytes.data = start + (PAGE_BYTES - (uintptr_t)start % PAGE_BYTES);
}

// ([context, size]): a handle.
static napi_value create_host_array(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  size_t size = next_size(call, &words);
  HostArray *array = object_create(call, &host_array_type, sizeof *array, context);
  if (!array) return NULL;
  array->bytes.length = size;
  array->object.weight += size;
  if (context->staging.queue) allocate_pinned(call, context, array);
  else allocate_ordinary(call, array);
  return handle_return(call, array);
}

Object *next_host_array(Call *call, Words *words, const Context *context, Bytes bytes) {
  HostArray *array = next_optional_object(call, words, &host_array_type, NULL);
  if (!array || array->object.context_state != &context->context_state) return NULL;
  uintptr_t offset = (uintptr_t)bytes.data - (uintptr_t)array->bytes.data;
  bool inside = offset <= array->bytes.length && bytes.length <= array->bytes.length - offset;
  return inside ? &array->object : NULL;
}

cl_int mapping_unmap(Mapping *mapping, cl_event *event, const char **routine) {
  const Memory *memory = (Memory *)mapping->object.parent;
  cl_command_queue queue = mapping->queue->lane.queue;
  uint8_t *data = mapping->data;
  mapping->data = NULL;
  *routine = memory->svm ? "clEnqueueSVMUnmap" : "clEnqueueUnmapMemObject";
  return memory->svm ? cl.clEnqueueSVMUnmap(queue, data, 0, NULL, event)
                     : cl.clEnqueueUnmapMemObject(queue, memory->handle, data, 0, NULL, event);
}

// For one that JS never ended. Its memory may be freed next, so wait.
static void destroy_mapping(Object *object) {
  Mapping *mapping = (Mapping *)object;
  cl_event event = NULL;
  const char *routine;
  if (mapping->data && mapping_unmap(mapping, &event, &routine) == CL_SUCCESS) {
    (void)cl.clWaitForEvents(1, &event);
    (void)cl.clReleaseEvent(event);
  }
  object_release(mapping->queue);
}

const Type mapping_type = {.name = "mapping", .destroy = destroy_mapping};

static Bytes bytes_of(Call *call, const Object *object) {
  const Mapping *mapping = (const Mapping *)object;
  const Memory *memory = (const Memory *)object;
  if (!object) return (Bytes){0};
  if (object->type == &host_array_type) return ((const HostArray *)object)->bytes;
  if (object->type == &mapping_type && mapping->open)
    return (Bytes){mapping->data, mapping->length};
  if (object->type == &memory_type && memory->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) {
    return (Bytes){memory->svm, memory->size};
  }
  call_fail(call, FAILURE_TYPE,
            "The host cannot reach this memory directly: use queue.map, or fineGrained: true");
  return (Bytes){0};
}

// (handle): an ArrayBuffer over its memory, or undefined where the runtime refuses such buffers.
static napi_value view(Call *call) {
  Object *object = argument_object(call, 0, NULL);
  Bytes bytes = bytes_of(call, object);
  if (!object || call->failure) return NULL;
  if (object->type != &mapping_type)
    return view_create(call, object, bytes.data, bytes.length, NULL);

  Mapping *mapping = (Mapping *)object;
  if (mapping->viewed) return call_fail(call, FAILURE_TYPE, "A mapping has only one view");
  mapping->viewed = true;
  napi_value buffer = view_create(call, mapping, bytes.data, bytes.length, &mapping->view);
  mapping->viewed = buffer || call->failure;
  return buffer;
}

// ([handle, offset, array offset, length, into the array], array): false if the array is too short.
static napi_value copy_host(Call *call) {
  Words words = argument_words(call, 0);
  Bytes array = argument_bytes(call, 1);
  Bytes memory = bytes_of(call, next_object(call, &words, NULL, NULL));
  size_t offset = next_size(call, &words);
  size_t array_offset = next_size(call, &words);
  size_t length = next_size(call, &words);
  bool into_array = next_size(call, &words);
  if (offset + length > memory.length) call_fail(call, FAILURE_RANGE, "The range is not mapped");
  if (call->failure) return NULL;
  bool fits = array_offset + length <= array.length;
  if (fits && length && into_array)
    copy_bytes(array.data + array_offset, memory.data + offset, length);
  else if (fits && length) copy_bytes(memory.data + offset, array.data + array_offset, length);
  return make_flag(call, fits);
}

const Method host_memory_methods[] = {
    {"createHostArray", create_host_array}, {"view", view}, {"copyHost", copy_host}, {0}};
