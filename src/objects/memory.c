#include "memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../bind/query.h"

enum { LARGE_ARRAY_BYTES = 8 << 20, LARGEST_TYPE_BYTES = sizeof(cl_long16) };

static const cl_mem_flags HOST_ACCESS_FLAGS =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

static bool is_large(const Memory *memory) { return memory->size > LARGE_ARRAY_BYTES; }

static uint8_t *allocate_on_host(Call *call, const Memory *memory) {
  uint8_t *bytes = is_large(memory) ? os_pages_allocate(memory->size)
                                    : os_aligned_allocate(memory->size, LARGEST_TYPE_BYTES);
  if (!bytes) call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
  return bytes;
}

static void free_on_host(const Memory *memory, uint8_t *bytes) {
  if (!is_large(memory)) os_aligned_free(bytes);
  else if (bytes) os_pages_free(bytes, memory->size);
}

void memory_free_host_copy(Memory *memory) {
  free_on_host(memory, memory->host_copy);
  memory->host_copy = NULL;
}

static void destroy(Object *object) {
  Memory *memory = (Memory *)object;
  if (memory->last_map) (void)cl.clReleaseEvent(memory->last_map);
  if (memory->handle) (void)cl.clReleaseMemObject(memory->handle);
  if (memory->svm) cl.clSVMFree(memory->context->handle, memory->svm);
  memory_free_host_copy(memory);
  if (!memory->host_array) free_on_host(memory, memory->host_storage);
  object_release(memory->preparation);
  object_release(memory->unmapping);
  object_release(memory->host_array);
}

// The driver was not told what the caller asked for, where the addon uploads the initial data or
// provides the storage.
static void correct_answer(const Memory *memory, cl_uint code, void *value) {
  const Memory *root = memory->root;
  if (code == CL_MEM_FLAGS) {
    cl_mem_flags flags;
    memcpy(&flags, value, sizeof flags);
    if (!(flags & HOST_ACCESS_FLAGS)) flags |= root->flags & HOST_ACCESS_FLAGS;
    if (root->host_storage && !root->host_array) {
      flags = (flags & ~CL_MEM_USE_HOST_PTR) | (root->flags & CL_MEM_ALLOC_HOST_PTR);
    }
    memcpy(value, &flags, sizeof flags);
  }
  if (memory->kind != MEMORY_BUFFER || memory == root) return;
  if (code == CL_MEM_OFFSET) memcpy(value, &memory->root_offset, sizeof(size_t));
  if (code == CL_MEM_ASSOCIATED_MEMOBJECT)
    memcpy(value, (const void *)&root->handle, sizeof(cl_mem));
}

static cl_int query(Call *call, Object *object, Query *query) {
  Memory *memory = (Memory *)object;
  const Support *support = &memory->context->support;
  bool general = query->code >= CL_MEM_TYPE && query->code < CL_IMAGE_FORMAT;
  bool of_texture = query->code == CL_GL_TEXTURE_TARGET || query->code == CL_GL_MIPMAP_LEVEL;
  if (!memory_need_handle(call, memory)) return CL_SUCCESS;
  if (of_texture && memory->from_gl) {
    if (!call_require(call, support, NEED_clGetGLTextureInfo)) return CL_SUCCESS;
    return QUERY(query, clGetGLTextureInfo, memory->handle);
  }
  if (!general && memory->kind == MEMORY_IMAGE) return QUERY(query, clGetImageInfo, memory->handle);
  if (!general && memory->kind == MEMORY_PIPE) {
    if (!call_require(call, support, NEED_clGetPipeInfo)) return CL_SUCCESS;
    return QUERY(query, clGetPipeInfo, memory->handle);
  }
  cl_int status = QUERY(query, clGetMemObjectInfo, memory->handle);
  if (status == CL_SUCCESS && query->value) correct_answer(memory, query->code, query->value);
  return status;
}

const Type memory_type = {.name = "memory object", .destroy = destroy, .query = query};

Memory *memory_create(Call *call, Context *context, MemoryKind kind, Memory *base) {
  Memory *memory = object_create(call, &memory_type, sizeof *memory, base ? (void *)base : context);
  if (!memory) return NULL;
  memory->context = context;
  memory->kind = kind;
  memory->root = base ? base->root : memory;
  memory->root_offset = base ? base->root_offset : 0;
  if (!base) memory->storage = storage_create();
  return memory;
}

void memory_set_size(Memory *memory, size_t size) {
  memory->size = size;
  memory->object.weight += size;
}

// Where a device can use the addon's memory in place, that saves the upload of a large array, and
// lets other buffers stand in for sub-buffers.
static bool gets_host_storage(const Memory *memory, bool has_data) {
  const Context *context = memory->context;
  for (size_t i = 0; i < context->devices.count; i++) {
    if (!context->devices.items[i]->is_host) return false;
  }
  if (memory->kind != MEMORY_BUFFER) return false;
  return context->state.quirks & QUIRK_UNSAFE_SUB_BUFFERS ||
         (has_data && is_large(memory) && !(memory->flags & CL_MEM_ALLOC_HOST_PTR));
}

static InitialData use_in_place(Memory *memory, uint8_t *bytes) {
  memory->host_storage = bytes;
  return (InitialData){.flags = (memory->flags & ~CL_MEM_ALLOC_HOST_PTR) | CL_MEM_USE_HOST_PTR,
                       .host = bytes};
}

static InitialData from_own_copy(Call *call, Memory *memory, const uint8_t *array, Layout layout,
                                 const size_t box[3]) {
  uint8_t *copy = allocate_on_host(call, memory);
  if (!copy) return (InitialData){0};
  copy_box(copy, layout_packed(box), array, layout, box);
  if (gets_host_storage(memory, true)) return use_in_place(memory, copy);
  memory->host_copy = copy;
  memory->needs_preparing = true;
  // They would forbid the upload. The addon checks them for every other transfer.
  return (InitialData){.flags = memory->flags & ~HOST_ACCESS_FLAGS};
}

InitialData memory_no_initial_data(Call *call, Memory *memory) {
  if (!gets_host_storage(memory, false)) return (InitialData){.flags = memory->flags};
  return use_in_place(memory, allocate_on_host(call, memory));
}

InitialData memory_initial_data(Call *call, Memory *memory, const uint8_t *array, Layout layout,
                                const size_t box[3]) {
  if (call->failure) return (InitialData){0};
  // A driver's own copy of a large array would hold the JS thread several times as long as ours.
  if (is_large(memory) || gets_host_storage(memory, true) ||
      memory->context->state.quirks & QUIRK_BLOCKING_INITIAL_DATA) {
    return from_own_copy(call, memory, array, layout, box);
  }
  InitialData initial = {.flags = memory->flags | CL_MEM_COPY_HOST_PTR, .host = (void *)array};
  if (layout_is_packed(layout, box)) return initial;
  // Drivers read whole pitches, also past the last row, so they get packed pixels.
  initial.host = initial.temporary = call_allocate(call, memory->size, 1);
  if (initial.host) copy_box(initial.host, layout_packed(box), array, layout, box);
  return initial;
}

Access memory_access(const Memory *memory, bool writes) {
  const Memory *root = memory->root;
  size_t start = root->storage_offset + memory->root_offset;
  // An image's rows may lie further apart in its buffer than their length.
  bool is_over_buffer = memory->kind == MEMORY_IMAGE && root != memory;
  size_t size = is_over_buffer ? ((Memory *)memory->object.parent)->size : memory->size;
  return (Access){{.storage = root->storage, .start = start, .end = start + size}, writes};
}

Memory *next_memory(Call *call, Words *words, const Context *context) {
  return next_object(call, words, &memory_type, context ? &context->state : NULL);
}

const char *memory_name(const Memory *memory) {
  static const char *const names[] = {"Buffer", "SVMBuffer", "Image", "Pipe"};
  return names[memory->kind];
}

cl_mem_flags next_memory_flags(Call *call, Words *words, const Context *context) {
  const cl_mem_flags allowed = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY |
                               CL_MEM_ALLOC_HOST_PTR | HOST_ACCESS_FLAGS;
  cl_mem_flags flags = next_size(call, words);
  if (flags & ~allowed) call_fail(call, FAILURE_TYPE, "The addon expected access flags");
  if (flags & HOST_ACCESS_FLAGS && !call->failure)
    call_require(call, &context->support, NEED_HOST_ACCESS);
  return flags;
}

cl_mem_properties *next_memory_properties(Call *call, Words *words) {
  size_t count = next_count(call, words);
  // Enough zeroes to end a value that is missing, a nested list, and the list.
  cl_mem_properties *properties = count ? call_allocate(call, count + 3, sizeof *properties) : NULL;
  for (size_t i = 0; properties && i < count; i++) properties[i] = next_uint64(call, words);
  return properties;
}

bool memory_check_size(Call *call, const Context *context, size_t size) {
  if (!call->failure && (size == 0 || size > context->max_allocation)) {
    call_fail(call, FAILURE_RANGE,
              "Expected a size from 1 to the device's maxMemAllocSize of %" PRIu64
              " bytes but received %zu",
              (uint64_t)context->max_allocation, size);
  }
  return !call->failure;
}

bool memory_need_handle(Call *call, Memory *memory) {
  if (call->failure || memory->handle) return !call->failure;
  cl_int status = CL_SUCCESS;
  driver_enter(&memory->context->state);
  memory->handle = cl.clCreateBuffer(memory->context->handle, CL_MEM_USE_HOST_PTR, memory->size,
                                     memory->svm, &status);
  driver_leave(&memory->context->state);
  return call_driver(call, status, "clCreateBuffer");
}
