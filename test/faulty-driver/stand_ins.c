// Pipes, device-side queues and GL sharing, made of what PoCL has. A pipe is a buffer, a GL object
// is memory whose size is its name, and a parameter's name says that it is a pipe or a queue.
#include <stdio.h>
#include <string.h>

#include "faulty.h"

enum { GL_TEXTURE_2D = 0x0DE1 };

static cl_uint pipe_shape[2];
static cl_uint device_queue_size;

static cl_mem create_pipe(cl_context context, cl_mem_flags flags, cl_uint packet_size,
                          cl_uint packets, const cl_pipe_properties *properties, cl_int *status) {
  pipe_shape[0] = packet_size;
  pipe_shape[1] = packets;
  return real.clCreateBuffer(context, 0, (size_t)packet_size * packets, NULL, status);
}

static cl_int pipe_info(cl_mem pipe, cl_pipe_info code, size_t size, void *value,
                        size_t *size_out) {
  return answer(&pipe_shape[code == CL_PIPE_MAX_PACKETS], sizeof(cl_uint), size, value, size_out);
}

static cl_int argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info code, size_t size,
                            void *value, size_t *size_out) {
  char name[64] = "";
  real.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof name, name, NULL);
  if (code == CL_KERNEL_ARG_TYPE_QUALIFIER && strcmp(name, "as_pipe") == 0) {
    return answer(&(cl_bitfield){CL_KERNEL_ARG_TYPE_PIPE}, sizeof(cl_bitfield), size, value,
                  size_out);
  }
  if (code == CL_KERNEL_ARG_TYPE_NAME && strcmp(name, "as_queue") == 0) {
    return answer("queue_t", sizeof "queue_t", size, value, size_out);
  }
  return real.clGetKernelArgInfo(kernel, index, code, size, value, size_out);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     const cl_queue_properties *list, cl_int *status) {
  if (list[1] & CL_QUEUE_ON_DEVICE_DEFAULT) note("default queue");
  if (list[2] == CL_QUEUE_SIZE) device_queue_size = (cl_uint)list[3];
  return real.clCreateCommandQueue(context, device, list[1] & 3, status);
}

static cl_int queue_info(cl_command_queue queue, cl_command_queue_info code, size_t size,
                         void *value, size_t *size_out) {
  if (code == CL_QUEUE_SIZE)
    return answer(&device_queue_size, sizeof(cl_uint), size, value, size_out);
  return real.clGetCommandQueueInfo(queue, code, size, value, size_out);
}

static cl_int set_default_queue(cl_context context, cl_device_id device, cl_command_queue queue) {
  note("replaced default queue");
  return CL_SUCCESS;
}

static cl_context
create_context(const cl_context_properties *list, cl_uint count, const cl_device_id *devices,
               void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *data,
               cl_int *status) {
  for (list += 2; *list; list += 2) {
    char line[64];
    snprintf(line, sizeof line, "property %lx %lx", (long)list[0], (long)list[1]);
    note(line);
  }
  return real.clCreateContext(NULL, count, devices, notify, data, status);
}

static cl_mem from_buffer(cl_context context, cl_mem_flags flags, cl_GLuint id, cl_int *status) {
  return real.clCreateBuffer(context, flags, id, NULL, status);
}

static cl_mem from_renderbuffer(cl_context context, cl_mem_flags flags, cl_GLuint id,
                                cl_int *status) {
  cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  return real.clCreateImage2D(context, flags, &format, id, id, 0, NULL, status);
}

static cl_mem from_texture_2d(cl_context context, cl_mem_flags flags, cl_GLenum target,
                              cl_GLint level, cl_GLuint id, cl_int *status) {
  return from_renderbuffer(context, flags, id >> level, status);
}

static cl_mem from_texture_3d(cl_context context, cl_mem_flags flags, cl_GLenum target,
                              cl_GLint level, cl_GLuint id, cl_int *status) {
  cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  return real.clCreateImage3D(context, flags, &format, id, id, id, 0, 0, NULL, status);
}

static cl_mem from_texture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                           cl_GLuint id, cl_int *status) {
  return (target == GL_TEXTURE_2D ? from_texture_2d : from_texture_3d)(context, flags, target,
                                                                       level, id, status);
}

static cl_int texture_info(cl_mem texture, cl_gl_texture_info code, size_t size, void *value,
                           size_t *size_out) {
  cl_uint number = code == CL_GL_TEXTURE_TARGET ? GL_TEXTURE_2D : 1;
  return answer(&number, sizeof number, size, value, size_out);
}

static cl_int acquire(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_uint wait_count, const cl_event *waits, cl_event *event) {
  for (cl_uint i = 0; i < count; i++) note("acquire");
  return real.clEnqueueMarker(queue, event);
}

static cl_int release(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_uint wait_count, const cl_event *waits, cl_event *event) {
  for (cl_uint i = 0; i < count; i++) note("release");
  return real.clEnqueueMarker(queue, event);
}

// PoCL lists built-in kernels, but its packages leave out their source.
static cl_program create_built_in(cl_context context, cl_uint count, const cl_device_id *devices,
                                  const char *names, cl_int *status) {
  const char *source = "kernel void add_i8(global char *a, global char *b, global char *sum) {"
                       "  size_t i = get_global_id(0); sum[i] = a[i] + b[i]; }";
  note(names);
  return real.clCreateProgramWithSource(context, 1, &source, NULL, status);
}

// A binary that is the source text runs on any processor, so one can be kept as a fixture.
static cl_program create_from_text(cl_context context, cl_uint count, const cl_device_id *devices,
                                   const size_t *lengths, const unsigned char **texts,
                                   cl_int *statuses, cl_int *status) {
  return real.clCreateProgramWithSource(context, 1, (const char **)texts, lengths, status);
}

static cl_int text_as_binary(cl_program program, cl_program_info code, size_t size, void *value,
                             size_t *size_out) {
  size_t length = 0;
  real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &length);
  if (code == CL_PROGRAM_BINARY_SIZES) return answer(&length, sizeof length, size, value, size_out);
  if (code == CL_PROGRAM_BINARIES) {
    return real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, length, *(char **)value, NULL);
  }
  return real.clGetProgramInfo(program, code, size, value, size_out);
}

void add_stand_ins(cl_icd_dispatch *table) {
  if (fault("portable")) {
    table->clCreateProgramWithBinary = create_from_text;
    table->clGetProgramInfo = text_as_binary;
  }
  if (!fault("stand-ins")) return;
  table->clCreateProgramWithBuiltInKernels = create_built_in;
  table->clCreatePipe = create_pipe;
  table->clGetPipeInfo = pipe_info;
  table->clGetKernelArgInfo = argument_info;
  table->clCreateCommandQueueWithProperties = create_queue;
  table->clGetCommandQueueInfo = queue_info;
  table->clSetDefaultDeviceCommandQueue = set_default_queue;
  table->clCreateContext = create_context;
  table->clCreateFromGLBuffer = from_buffer;
  table->clCreateFromGLRenderbuffer = from_renderbuffer;
  table->clCreateFromGLTexture = from_texture;
  table->clCreateFromGLTexture2D = from_texture_2d;
  table->clCreateFromGLTexture3D = from_texture_3d;
  table->clGetGLTextureInfo = texture_info;
  table->clEnqueueAcquireGLObjects = acquire;
  table->clEnqueueReleaseGLObjects = release;
}
