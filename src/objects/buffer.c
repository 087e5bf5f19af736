// Buffers and sub-buffers.
#include <stdlib.h>

#include "../bind/handles.h"
#include "host_memory.h"
#include "memory.h"
#include "methods.h"

// Up to this size, copying zeroes in is quicker than a command that clears the buffer.
enum { ZERO_BYTES = 256 << 10, QUICK_BYTES = 1 << 20 };
static uint8_t zeroes[ZERO_BYTES];

static void allocate_buffer(Call *call, Memory *buffer, const cl_mem_properties *properties,
                            InitialData initial) {
  Context *context = buffer->context;
  if (properties) call_require(call, &context->support, NEED_clCreateBufferWithProperties);
  if (call->failure) return;
  cl_int status = CL_SUCCESS;
  driver_enter(&context->state);
  buffer->handle =
      properties
          ? cl.clCreateBufferWithProperties(context->handle, properties, initial.flags,
                                            buffer->size, initial.host, &status)
          : cl.clCreateBuffer(context->handle, initial.flags, buffer->size, initial.host, &status);
  driver_leave(&context->state);
  call_driver(call, status, properties ? "clCreateBufferWithProperties" : "clCreateBuffer");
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
  memory_set_size(buffer, size);
  // The next buffer then gets the same memory, while it is still in the cache.
  buffer->object.destroys_inline =
      context->state.quirks & QUIRK_QUICK_RELEASE && size <= QUICK_BYTES;

  buffer->flags = flags;
  InitialData initial;
  if (content == CONTENT_HOST_ARRAY) {
    buffer->host_array = object_retain(owner.object);
    buffer->host_storage = data.data;
    buffer->storage = owner.storage;
    buffer->storage_offset = owner.offset;
    initial = (InitialData){.flags = flags | CL_MEM_USE_HOST_PTR, .host = data.data};
  } else if (content == CONTENT_COPY || (content == CONTENT_ZERO && size <= ZERO_BYTES)) {
    size_t box[3] = {size, 1, 1};
    initial =
        memory_initial_data(call, buffer, has_data ? data.data : zeroes, layout_packed(box), box);
  } else {
    initial = memory_no_initial_data(call, buffer);
    buffer->needs_preparing = content == CONTENT_ZERO;
  }
  cl_mem_properties *properties = next_memory_properties(call, &words);
  allocate_buffer(call, buffer, properties, initial);
  free(properties);
  return handle_return(call, buffer);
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
  part->handle = cl.clCreateSubBuffer(part->root->handle, part->flags, CL_BUFFER_CREATE_TYPE_REGION,
                                      &region, &status);
  driver_leave(&part->context->state);
  call_driver(call, status, "clCreateSubBuffer");
}

static void lay_over_root(Call *call, Memory *part) {
  allocate_buffer(call, part, NULL,
                  (InitialData){.flags = part->flags | CL_MEM_USE_HOST_PTR,
                                .host = part->root->host_storage + part->root_offset});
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

  // OpenCL has no sub-buffers of sub-buffers, so all are cut from the root.
  bool stands_in = context->state.quirks & QUIRK_UNSAFE_SUB_BUFFERS && part->root->host_storage;
  if (stands_in) lay_over_root(call, part);
  else cut_from_root(call, part);
  return handle_return(call, part);
}

const Method buffer_methods[] = {
    {"createBuffer", create_buffer}, {"createSubBuffer", create_sub_buffer}, {0}};
