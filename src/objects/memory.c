#include "memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../bind/query.h"

static const cl_mem_flags HOST_ACCESS_FLAGS =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

static void stop_counting(Object *object) {
  Memory *memory = (Memory *)object;
  if (memory->is_counted) atomic_fetch_sub(&memory->context->live_bytes, memory->size);
}

static void destroy(Object *object) {
  Memory *memory = (Memory *)object;
  if (memory->last_map) (void)cl.clReleaseEvent(memory->last_map);
  bool owns_handle = memory->handle && (!memory->block || memory->svm);
  if (owns_handle) (void)cl.clReleaseMemObject(memory->handle);
  block_give_back(memory->block);
  staging_give_back(&memory->initial_data);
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
    cl_mem_flags host_access = memory->flags & HOST_ACCESS_FLAGS;
    flags |= host_access ? host_access : root->flags & HOST_ACCESS_FLAGS;
    if (root->host_storage && !root->host_array) {
      flags = (flags & ~CL_MEM_USE_HOST_PTR) | (root->flags & CL_MEM_ALLOC_HOST_PTR);
    }
    memcpy(value, &flags, sizeof flags);
  }
  if (code == CL_MEM_SIZE && memory->block) memcpy(value, &memory->size, sizeof(size_t));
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

const Type memory_type = {
    .name = "memory object", .destroy = destroy, .on_unused = stop_counting, .query = query};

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

napi_value memory_return(Call *call, Memory *memory) {
  Context *context = memory->context;
  memory->is_counted = !call->failure;
  if (memory->is_counted) {
    memory->object.weight = BASE_WEIGHT + memory->size;
    size_t live = atomic_fetch_add(&context->live_bytes, memory->size) + memory->size;
    if (live > context->peak_bytes) context->peak_bytes = live;
  }
  return handle_return(call, memory);
}

bool memory_take_block(Call *call, Memory *memory, cl_mem_flags flags, bool for_reuse) {
  if (call->failure) return false;
  Pool *pool = &memory->context->buffers;
  // The very next one can then have the block.
  memory->object.destroys_inline = true;
  for_reuse &= pool_class_size(memory->size) <= memory->context->max_allocation;
  if (for_reuse && (memory->block = pool_take(pool, memory->size, flags))) return false;
  memory->block = block_create(pool, memory->size, flags, for_reuse);
  return call_driver(call, memory->block ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc");
}

void memory_stage_initial_data(Call *call, Memory *memory, const uint8_t *array, Layout layout,
                               const size_t box[3]) {
  if (call->failure) return;
  Block *copy = memory->initial_data.block = staging_take(&memory->context->staging, memory->size);
  if (copy) copy_box(copy->memory.host, layout_packed(box), array, layout, box);
  else call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
  memory->needs_preparing = true;
}

cl_mem_flags memory_driver_flags(const Memory *memory) {
  return memory->flags & ~HOST_ACCESS_FLAGS;
}

uint8_t *memory_bytes_in_place(const Memory *memory) {
  if (memory->kind == MEMORY_IMAGE || !(memory->context->state.quirks & QUIRK_WORKS_IN_PLACE)) {
    return NULL;
  }
  uint8_t *storage = memory->root->host_storage;
  return storage ? storage + memory->root_offset : memory->svm;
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
  memory->object.destroys_inline = false;
  cl_int status = CL_SUCCESS;
  driver_enter(&memory->context->state);
  memory->handle = cl.clCreateBuffer(memory->context->state.handle, CL_MEM_USE_HOST_PTR,
                                     memory->size, memory->svm, &status);
  driver_leave(&memory->context->state);
  return call_driver(call, status, "clCreateBuffer");
}
