// When a command's end shows, and what happens while a kernel runs.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "faulty.h"

// The table as the other faults left it.
static cl_icd_dispatch inner;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// Of the test kernel `hold`, until it is released.
static cl_event held;
static atomic_bool is_lost;
static struct {
  void *target;
  void *bytes;
  size_t size;
} late_read;

static bool holds(cl_event other) {
  cl_int status = CL_COMPLETE;
  pthread_mutex_lock(&lock);
  if (held && held != other) {
    inner.clGetEventInfo(held, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  }
  pthread_mutex_unlock(&lock);
  return status > CL_COMPLETE;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *waits, cl_event *event) {
  char name[64] = "";
  inner.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  if (offset && fault("losing-offset") && (long)offset[0] == fault_number("losing-offset")) {
    atomic_store(&is_lost, true);
  }
  if (fault("late-results")) note(name);
  pthread_mutex_lock(&lock);
  cl_int status = inner.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                               count, waits, event);
  if (status == CL_SUCCESS && event && strcmp(name, "hold") == 0) held = *event;
  pthread_mutex_unlock(&lock);
  return status;
}

static cl_int event_info(cl_event event, cl_event_info code, size_t size, void *value,
                         size_t *size_out) {
  cl_int status = inner.clGetEventInfo(event, code, size, value, size_out);
  if (code != CL_EVENT_COMMAND_EXECUTION_STATUS || !value) return status;
  if (fault("events-in-order") && holds(event)) *(cl_int *)value = CL_SUBMITTED;
  return atomic_load(&is_lost) && *(cl_int *)value == CL_COMPLETE ? CL_OUT_OF_RESOURCES : status;
}

static cl_int release_event(cl_event event) {
  pthread_mutex_lock(&lock);
  if (event == held) held = NULL;
  pthread_mutex_unlock(&lock);
  return inner.clReleaseEvent(event);
}

static cl_int finish(cl_command_queue queue) {
  cl_int status = inner.clFinish(queue);
  return atomic_load(&is_lost) ? CL_INVALID_COMMAND_QUEUE : status;
}

static cl_int note_release(cl_mem memory) {
  note(holds(NULL)            ? "release during a kernel"
       : gettid() == getpid() ? "release on the JS thread"
                              : "release");
  return inner.clReleaseMemObject(memory);
}

// One at a time.
static cl_int read_late(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                        size_t size, void *data, cl_uint count, const cl_event *waits,
                        cl_event *event) {
  late_read.target = memset(data, 0xee, size);
  late_read.size = size;
  late_read.bytes = malloc(size);
  return inner.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, late_read.bytes, count,
                                   waits, event);
}

static cl_int wait_and_show_read(cl_uint count, const cl_event *events) {
  cl_command_type type = 0;
  inner.clGetEventInfo(*events, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
  cl_int status = inner.clWaitForEvents(count, events);
  if (type == CL_COMMAND_NDRANGE_KERNEL) {
    // Long enough for another queue's launch to overtake it, if nothing prevents that.
    usleep(50000);
    note("wait");
  } else if (type == CL_COMMAND_READ_BUFFER) {
    memcpy(late_read.target, late_read.bytes, late_read.size);
    free(late_read.bytes);
  }
  return status;
}

// NVIDIA waits at the first use, which comes to the same for a buffer that is used at once.
static cl_mem create_after_kernel(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                  cl_int *status) {
  while (flags & CL_MEM_COPY_HOST_PTR && holds(NULL)) usleep(1000);
  return inner.clCreateBuffer(context, flags, size, host, status);
}

static cl_int refuse_callback(cl_event event, cl_int status,
                              void(CL_CALLBACK *callback)(cl_event, cl_int, void *), void *data) {
  abort();
}

void add_timing(cl_icd_dispatch *table) {
  inner = *table;
  if (!fault("events-in-order") && !fault("note-releases") && !fault("losing-offset") &&
      !fault("late-results")) {
    return;
  }
  table->clEnqueueNDRangeKernel = launch;
  table->clGetEventInfo = event_info;
  table->clReleaseEvent = release_event;
  table->clFinish = finish;
  if (fault("events-in-order")) table->clCreateBuffer = create_after_kernel;
  if (fault("no-callbacks")) table->clSetEventCallback = refuse_callback;
  if (fault("note-releases")) table->clReleaseMemObject = note_release;
  if (fault("late-results")) {
    table->clEnqueueReadBuffer = read_late;
    table->clWaitForEvents = wait_and_show_read;
  }
}
