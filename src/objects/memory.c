#include "memory.h"

#include <inttypes.h>

#include "../runtime/handles.h"
#include "../runtime/query.h"

static void destroy(Object *object) {
  Memory *memory = (Memory *)object;
  if (memory->handle) (void)cl.clReleaseMemObject(memory->handle);
  if (memory->svm) cl.clSVMFree(memory->context->handle, memory->svm);
  object_release(memory->clearing);
  object_release(memory->host_array);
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
  return QUERY(query, clGetMemObjectInfo, memory->handle);
}

const Type memory_type = {.name = "memory object", .destroy = destroy, .query = query};

Memory *memory_create(Call *call, Context *context, MemoryKind kind, Memory *base) {
  Memory *memory = object_create(call, &memory_type, sizeof *memory, base ? (void *)base : context);
  if (!memory) return NULL;
  memory->context = context;
  memory->kind = kind;
  memory->root = base ? base->root : memory;
  memory->root_offset = base ? base->root_offset : 0;
  return memory;
}

void memory_set_size(Memory *memory, size_t size) {
  memory->size = size;
  memory->object.weight += size;
}

Memory *next_memory(Call *call, Words *words, const Context *context) {
  return next_object(call, words, &memory_type, context ? &context->scope : NULL);
}

const char *memory_name(const Memory *memory) {
  static const char *const names[] = {"Buffer", "SVMBuffer", "Image", "Pipe"};
  return names[memory->kind];
}

cl_mem_flags next_memory_flags(Call *call, Words *words, const Context *context) {
  const cl_mem_flags of_host =
      CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
  const cl_mem_flags allowed =
      CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR | of_host;
  cl_mem_flags flags = next_size(call, words);
  if (flags & ~allowed) call_fail(call, FAILURE_TYPE, "The addon expected access flags");
  if (flags & of_host && !call->failure) call_require(call, &context->support, NEED_HOST_ACCESS);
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
  scope_enter(&memory->context->scope);
  memory->handle = cl.clCreateBuffer(memory->context->handle, CL_MEM_USE_HOST_PTR, memory->size,
                                     memory->svm, &status);
  scope_leave(&memory->context->scope);
  return call_driver(call, status, "clCreateBuffer");
}
