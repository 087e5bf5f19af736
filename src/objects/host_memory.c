#include "host_memory.h"

#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../memory/copy.h"
#include "mapping.h"
#include "methods.h"

// Drivers use host memory in place only if it starts on a page.
enum { PAGE_BYTES = 4096 };

typedef struct {
  Object object;
  Bytes bytes;
  uint64_t storage;
  // One of these owns the bytes.
  Allocation pinned;
  void *allocation;
} HostArray;

static void destroy_host_array(Object *object) {
  HostArray *array = (HostArray *)object;
  allocation_free(object->context_state, array->pinned);
  free(array->allocation);
}

static const Type host_array_type = {.name = "host array", .destroy = destroy_host_array};

static void pin(Call *call, Context *context, HostArray *array) {
  if (!memory_check_size(call, context, array->bytes.length)) return;
  driver_enter(&context->state);
  array->pinned.size = array->bytes.length;
  cl_int status = allocate_pinned(&context->state, &array->pinned);
  driver_leave(&context->state);
  if (!call_driver(call, status, "clCreateBuffer")) return;
  array->bytes.data = memset(array->pinned.host, 0, array->bytes.length);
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
  array->storage = storage_create();
  array->object.weight += size;
  if (context->staging.pins) pin(call, context, array);
  else allocate_ordinary(call, array);
  return handle_return(call, array);
}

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

ArrayOwner next_array_owner(Call *call, Words *words, const Context *context, Bytes array) {
  Object *object = next_optional_object(call, words, NULL, NULL);
  if (!object || object->context_state != &context->state || object->type == &mapping_type) {
    return (ArrayOwner){0};
  }
  Bytes whole = bytes_of(call, object);
  size_t offset = (uintptr_t)array.data - (uintptr_t)whole.data;
  if (call->failure || offset > whole.length || array.length > whole.length - offset) {
    return (ArrayOwner){0};
  }
  bool is_host_array = object->type == &host_array_type;
  uint64_t storage = is_host_array ? ((HostArray *)object)->storage : ((Memory *)object)->storage;
  return (ArrayOwner){object, is_host_array, storage, offset};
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

// (mapping, array, into the array): copies all of it, or gives false if the array is too short.
static napi_value copy_mapping(Call *call) {
  Bytes memory = bytes_of(call, argument_object(call, 0, &mapping_type));
  Bytes array = argument_bytes(call, 1);
  bool into_array = argument_flag(call, 2);
  bool fits = !call->failure && memory.length <= array.length;
  if (fits && into_array) copy_bytes(array.data, memory.data, memory.length);
  else if (fits) copy_bytes(memory.data, array.data, memory.length);
  return make_flag(call, fits);
}

const Method host_memory_methods[] = {
    {"createHostArray", create_host_array}, {"view", view}, {"copyMapping", copy_mapping}, {0}};
