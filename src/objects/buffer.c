// Buffers and sub-buffers.
#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "host_memory.h"
#include "memory.h"
#include "methods.h"

// Up to this size, clearing memory at once is quicker than a command that does it.
enum { CLEARED_AT_ONCE_BYTES = 256 << 10 };

// `host` is the memory for the driver to use in place, or NULL.
static cl_mem create_handle(Call *call, const Memory *buffer, size_t size, void *host,
                            const cl_mem_properties *properties) {
  ContextState *state = &buffer->context->state;
  if (properties) call_require(call, &buffer->context->support, NEED_clCreateBufferWithProperties);
  if (call->failure) return NULL;
  cl_mem_flags flags = memory_driver_flags(buffer);
  if (host && !buffer->host_array) flags &= ~CL_MEM_ALLOC_HOST_PTR;
  if (host) flags |= CL_MEM_USE_HOST_PTR;
  cl_int status = CL_SUCCESS;
  driver_enter(state);
  cl_mem handle = properties ? cl.clCreateBufferWithProperties(state->handle, properties, flags,
                                                               size, host, &status)
                             : cl.clCreateBuffer(state->handle, flags, size, host, &status);
  driver_leave(state);
  call_driver(call, status, properties ? "clCreateBufferWithProperties" : "clCreateBuffer");
  return handle;
}

static void allocate(Call *call, const Memory *buffer, const cl_mem_properties *properties) {
  Allocation *memory = &buffer->block->memory;
  if (buffer->context->state.quirks & QUIRK_WORKS_IN_PLACE) {
    buffer->block->is_zero = allocate_on_host(memory);
    if (!memory->host) call_driver(call, CL_OUT_OF_HOST_MEMORY, "malloc");
  }
  memory->buffer = create_handle(call, buffer, memory->size, memory->host, properties);
}

static void give_storage(Call *call, Memory *buffer, const cl_mem_properties *properties) {
  if (memory_take_block(call, buffer, memory_driver_flags(buffer), !properties)) {
    allocate(call, buffer, properties);
    buffer->block->is_reusable &= !call->failure;
  }
  if (call->failure) return;
  buffer->handle = buffer->block->memory.buffer;
  buffer->host_storage = buffer->block->memory.host;
}

static void give_content(Call *call, Memory *buffer, Content content, const uint8_t *data) {
  if (call->failure) return;
  uint8_t *bytes = buffer->host_storage;
  size_t box[3] = {buffer->size, 1, 1};
  if (content == CONTENT_COPY) {
    if (bytes) copy_bytes(bytes, data, buffer->size);
    else memory_stage_initial_data(call, buffer, data, layout_packed(box), box);
  } else if (content == CONTENT_ZERO && !buffer->block->is_zero) {
    if (bytes && buffer->size <= CLEARED_AT_ONCE_BYTES) memset(bytes, 0, buffer->size);
    else buffer->needs_preparing = true;
  }
}

// ([context, flags, size, content, host array or 0, count, properties...], data): a handle.
static napi_value create_buffer(Call *call) {
  Words words = argument_words(call, 0);
  Bytes data = argument_bytes(call, 1);
  Context *context = next_context(call, &words);
  cl_mem_flags flags = next_memory_flags(call, &words, context);
  size_t size = next_size(call, &words);
  Content content = (Content)next_size(call, &words);
  if (!memory_check_size(call, context, size)) return NULL;
  ArrayOwner owner = next_array_owner(call, &words, context, data);
  bool has_data = content == CONTENT_COPY || content == CONTENT_HOST_ARRAY;
  if (has_data &&
      (data.length != size || (content == CONTENT_HOST_ARRAY && !owner.is_host_array))) {
    call_fail(call, FAILURE_TYPE, "The array was detached or resized");
  }
  Memory *buffer = memory_create(call, context, MEMORY_BUFFER, NULL);
  if (!buffer) return NULL;
  buffer->size = size;
  buffer->flags = flags;
  cl_mem_properties *properties = next_memory_properties(call, &words);
  if (content == CONTENT_HOST_ARRAY) {
    buffer->host_array = object_retain(owner.object);
    buffer->host_storage = data.data;
    buffer->storage = owner.storage;
    buffer->storage_offset = owner.offset;
    buffer->handle = create_handle(call, buffer, size, data.data, properties);
  } else {
    give_storage(call, buffer, properties);
    give_content(call, buffer, content, data.data);
  }
  free(properties);
  return memory_return(call, buffer);
}

// Any one device is enough to make a sub-buffer, but a launch on another would then fail.
static size_t base_alignment(const Context *context) {
  size_t alignment = 1;
  for (size_t i = 0; i < context->devices.count; i++) {
    size_t bytes = query_number(context->devices.handles[i], CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    if (bytes > alignment) alignment = bytes;
  }
  return alignment;
}

static void cut_from_root(Call *call, Memory *part) {
  cl_buffer_region region = {part->root_offset, part->size};
  cl_int status = CL_SUCCESS;
  driver_enter(&part->context->state);
  part->handle = cl.clCreateSubBuffer(part->root->handle, memory_driver_flags(part),
                                      CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  driver_leave(&part->context->state);
  call_driver(call, status, "clCreateSubBuffer");
}

// A part has no rights that the whole lacks. Oclgrind does not check that.
static void check_rights(Call *call, cl_mem_flags part, cl_mem_flags whole) {
  cl_mem_flags refused = 0;
  if (whole & CL_MEM_READ_ONLY) refused |= CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY;
  if (whole & CL_MEM_WRITE_ONLY) refused |= CL_MEM_READ_WRITE | CL_MEM_READ_ONLY;
  if (whole & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) refused |= CL_MEM_HOST_WRITE_ONLY;
  if (whole & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) refused |= CL_MEM_HOST_READ_ONLY;
  if (part & refused) call_driver(call, CL_INVALID_VALUE, "clCreateSubBuffer");
}

// ([buffer, flags or 0 to inherit them, offset, size]): a handle.
static napi_value create_sub_buffer(Call *call) {
  Words words = argument_words(call, 0);
  Memory *base = next_memory(call, &words, NULL);
  if (!base) return NULL;
  Context *context = base->context;
  cl_mem_flags flags = next_memory_flags(call, &words, context);
  size_t offset = next_size(call, &words);
  size_t size = next_size(call, &words);
  size_t alignment = base_alignment(context);
  if (base->kind != MEMORY_BUFFER) call_fail(call, FAILURE_TYPE, "Only a Buffer has sub-buffers");
  if (size == 0 || offset + size > base->size) {
    call_fail(call, FAILURE_RANGE,
              "Expected at least one byte within the Buffer's %zu bytes but received bytes %zu to "
              "%zu",
              base->size, offset, offset + size);
  }
  if (offset % alignment) {
    call_fail(call, FAILURE_RANGE,
              "Expected a byteOffset that is a multiple of the device's alignment of %zu bytes but "
              "received %zu",
              alignment, offset);
  }
  check_rights(call, flags, base->root->flags);
  Memory *part = memory_create(call, context, MEMORY_BUFFER, base);
  if (!part) return NULL;
  part->size = size;
  part->flags = flags;
  part->root_offset += offset;

  part->object.destroys_inline = context->state.quirks & QUIRK_QUICK_RELEASE;

  // OpenCL has no sub-buffers of sub-buffers, so all are cut from the root.
  uint8_t *in_place = memory_bytes_in_place(part);
  if (in_place) part->handle = create_handle(call, part, size, in_place, NULL);
  else cut_from_root(call, part);
  return handle_return(call, part);
}

const Method buffer_methods[] = {
    {"createBuffer", create_buffer}, {"createSubBuffer", create_sub_buffer}, {0}};
