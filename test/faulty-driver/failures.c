// Calls and commands that go wrong.
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "faulty.h"

enum { MAX_FAILED_EVENTS = 256 };

static _Atomic cl_event failed_events[MAX_FAILED_EVENTS];
static atomic_long allocated;
static atomic_long fills;
static atomic_long writes;

static bool swap_failed(cl_event from, cl_event to) {
  for (int i = 0; i < MAX_FAILED_EVENTS; i++) {
    cl_event expected = from;
    if (atomic_compare_exchange_strong(&failed_events[i], &expected, to)) return true;
  }
  return false;
}

// Runs nothing. Its callback reports success, and only a query tells the truth.
static cl_int enqueue_failure(cl_command_queue queue, cl_uint count, const cl_event *waits,
                              cl_event *event) {
  cl_int status = real.clEnqueueMarkerWithWaitList(queue, count, waits, event);
  if (event && status == CL_SUCCESS) swap_failed(NULL, *event);
  return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *waits, cl_event *event) {
  if (!event) note("launch without event");
  if (count) note("launch that waits");
  if (fault("late-memory") && atomic_load(&allocated) > fault_number("memory")) {
    return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  if (fault("refused-offset") && offset && (long)offset[0] == fault_number("refused-offset")) {
    return CL_OUT_OF_RESOURCES;
  }
  if (fault("failing-offset") && offset && (long)offset[0] == fault_number("failing-offset")) {
    return enqueue_failure(queue, count, waits, event);
  }
  return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, waits,
                                     event);
}

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                   size_t offset, size_t size, cl_uint count, const cl_event *waits,
                   cl_event *event) {
  if (atomic_fetch_add(&fills, 1) < fault_number("failing-fills"))
    return enqueue_failure(queue, count, waits, event);
  return real.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, count, waits,
                                  event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *data, cl_uint count, const cl_event *waits,
                           cl_event *event) {
  if (atomic_fetch_add(&writes, 1) < fault_number("failing-writes"))
    return enqueue_failure(queue, count, waits, event);
  return real.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, data, count, waits,
                                   event);
}

static cl_int event_info(cl_event event, cl_event_info code, size_t size, void *value,
                         size_t *size_out) {
  cl_int status = real.clGetEventInfo(event, code, size, value, size_out);
  bool ended =
      code == CL_EVENT_COMMAND_EXECUTION_STATUS && value && *(cl_int *)value == CL_COMPLETE;
  if (ended && swap_failed(event, event)) *(cl_int *)value = CL_OUT_OF_RESOURCES;
  return status;
}

static cl_int release_event(cl_event event) {
  swap_failed(event, NULL);
  return real.clReleaseEvent(event);
}

static cl_int lose_callback(cl_event event, cl_int status,
                            void(CL_CALLBACK *callback)(cl_event, cl_int, void *), void *data) {
  note("lost callback");
  return CL_SUCCESS;
}

static cl_mem create_limited_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                    cl_int *status) {
  if (!fault("late-memory") && atomic_load(&allocated) + (long)size > fault_number("memory")) {
    if (status) *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
  }
  atomic_fetch_add(&allocated, (long)size);
  return real.clCreateBuffer(context, flags, size, host, status);
}

static cl_int release_limited_buffer(cl_mem buffer) {
  size_t size = 0;
  real.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
  atomic_fetch_sub(&allocated, (long)size);
  return real.clReleaseMemObject(buffer);
}

static cl_mem note_pinning(cl_context context, cl_mem_flags flags, size_t size, void *host,
                           cl_int *status) {
  char line[32];
  snprintf(line, sizeof line, "pinned %zu", size);
  if (flags & CL_MEM_ALLOC_HOST_PTR) note(line);
  return real.clCreateBuffer(context, flags, size, host, status);
}

static cl_int note_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  char line[48];
  snprintf(line, sizeof line, "argument %u %zu", index, size);
  note(line);
  return real.clSetKernelArg(kernel, index, size, value);
}

static cl_program create_from_source(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *status) {
  note("source");
  usleep((useconds_t)fault_number("source-ms") * 1000);
  return real.clCreateProgramWithSource(context, count, texts, lengths, status);
}

static cl_program create_from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *status) {
  note("binary");
  usleep((useconds_t)fault_number("load-ms") * 1000);
  if (fault("refuse-binaries")) {
    *status = CL_INVALID_BINARY;
    return NULL;
  }
  return real.clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses,
                                        status);
}

static cl_int build_slowly(cl_program program, cl_uint count, const cl_device_id *devices,
                           const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                           void *data) {
  note("build begins");
  usleep((useconds_t)fault_number("build-ms") * 1000);
  cl_int status = real.clBuildProgram(program, count, devices, options, notify, data);
  note("build ends");
  return status;
}

static cl_int note_export(cl_program program, cl_program_info code, size_t size, void *value,
                          size_t *size_out) {
  if (code == CL_PROGRAM_BINARIES) note("export");
  return real.clGetProgramInfo(program, code, size, value, size_out);
}

static cl_int withhold_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info code,
                                     size_t size, void *value, size_t *size_out) {
  cl_program program;
  size_t source_size = 0;
  real.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
  real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &source_size);
  if (source_size <= 1) return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  return real.clGetKernelArgInfo(kernel, index, code, size, value, size_out);
}

void add_failures(cl_icd_dispatch *table) {
  table->clEnqueueNDRangeKernel = launch;
  table->clEnqueueFillBuffer = fill;
  table->clEnqueueWriteBuffer = write_buffer;
  table->clCreateProgramWithSource = create_from_source;
  table->clCreateProgramWithBinary = create_from_binary;
  if (fault("failing-offset") || fault("failing-fills") || fault("failing-writes")) {
    table->clGetEventInfo = event_info;
    table->clReleaseEvent = release_event;
  }
  if (fault("build-ms")) {
    table->clBuildProgram = build_slowly;
    table->clGetProgramInfo = note_export;
  }
  if (fault("lose-callbacks")) table->clSetEventCallback = lose_callback;
  if (fault("no-argument-info")) table->clGetKernelArgInfo = withhold_argument_info;
  if (fault("note-pinning")) table->clCreateBuffer = note_pinning;
  if (fault("note-arguments")) table->clSetKernelArg = note_argument;
  if (fault("memory")) {
    table->clCreateBuffer = create_limited_buffer;
    table->clReleaseMemObject = release_limited_buffer;
  }
}
