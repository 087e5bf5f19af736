#include "../bind/handles.h"
#include "../memory/copy.h"
#include "memory.h"
#include "methods.h"

// ([context, bytes in a packet, packets]): a handle.
static napi_value create_pipe(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  size_t packet_size = next_size(call, &words);
  size_t packets = next_size(call, &words);
  size_t size = multiply_saturating(packet_size, packets);
  if (!context || !call_require(call, &context->support, NEED_clCreatePipe)) return NULL;
  if (packet_size > UINT32_MAX || packets > UINT32_MAX) size = SIZE_MAX;
  memory_check_size(call, context, size);
  Memory *pipe = memory_create(call, context, MEMORY_PIPE, NULL);
  if (!pipe) return NULL;
  pipe->size = size;

  cl_int status = CL_SUCCESS;
  driver_enter(&context->state);
  pipe->handle = cl.clCreatePipe(context->state.handle, 0, (cl_uint)packet_size, (cl_uint)packets,
                                 NULL, &status);
  driver_leave(&context->state);
  call_driver(call, status, "clCreatePipe");
  return memory_return(call, pipe);
}

const Method pipe_methods[] = {{"createPipe", create_pipe}, {0}};
