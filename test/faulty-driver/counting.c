// Counts what is made and released, and fails the process at its end if they differ.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "faulty.h"
#include "forward.h"

enum { CONTEXT, QUEUE, MEMORY, SVM, SAMPLER, PROGRAM, KERNEL, EVENT, DEVICE, KINDS };
enum { LEAK_EXIT_CODE = 86 };

static cl_icd_dispatch uncounted;
static atomic_long live[KINDS];

// clang-format off
#define MAKERS(X) \
  X(clCreateContext, CONTEXT) X(clCreateCommandQueue, QUEUE) \
  X(clCreateCommandQueueWithProperties, QUEUE) X(clCreateBuffer, MEMORY) \
  X(clCreateBufferWithProperties, MEMORY) X(clCreateSubBuffer, MEMORY) X(clCreateImage, MEMORY) \
  X(clCreateImage2D, MEMORY) X(clCreateImage3D, MEMORY) X(clCreateImageWithProperties, MEMORY) \
  X(clSVMAlloc, SVM) X(clCreateSampler, SAMPLER) X(clCreateSamplerWithProperties, SAMPLER) \
  X(clCreateProgramWithSource, PROGRAM) X(clCreateProgramWithBinary, PROGRAM) \
  X(clCreateProgramWithIL, PROGRAM) X(clCreateProgramWithBuiltInKernels, PROGRAM) \
  X(clLinkProgram, PROGRAM) X(clCreateKernel, KERNEL)
#define RELEASERS(X) \
  X(clReleaseContext, CONTEXT) X(clReleaseCommandQueue, QUEUE) X(clReleaseMemObject, MEMORY) \
  X(clSVMFree, SVM) X(clReleaseSampler, SAMPLER) X(clReleaseProgram, PROGRAM) \
  X(clReleaseKernel, KERNEL) X(clReleaseEvent, EVENT) X(clReleaseDevice, DEVICE)
// With the argument that receives the event.
#define COMMANDS(X) \
  X(clEnqueueNDRangeKernel, a9) X(clEnqueueReadBuffer, a9) X(clEnqueueWriteBuffer, a9) \
  X(clEnqueueCopyBuffer, a9) X(clEnqueueReadBufferRect, a14) X(clEnqueueWriteBufferRect, a14) \
  X(clEnqueueCopyBufferRect, a13) X(clEnqueueFillBuffer, a9) X(clEnqueueMapBuffer, a9) \
  X(clEnqueueUnmapMemObject, a6) X(clEnqueueMarker, a2) X(clEnqueueMarkerWithWaitList, a4) \
  X(clEnqueueReadImage, a11) X(clEnqueueWriteImage, a11) X(clEnqueueCopyImage, a9) \
  X(clEnqueueCopyImageToBuffer, a9) X(clEnqueueCopyBufferToImage, a9) X(clEnqueueMapImage, a11) \
  X(clEnqueueFillImage, a8) X(clEnqueueMigrateMemObjects, a7) X(clEnqueueSVMMemcpy, a8) \
  X(clEnqueueSVMMemFill, a8) X(clEnqueueSVMMap, a8) X(clEnqueueSVMUnmap, a5) \
  X(clEnqueueSVMMigrateMem, a8)
// clang-format on

#define COUNTED(name, kind, change)                                                                \
  static void *counted_##name(ANY_PARAMETERS) {                                                    \
    void *result = ((AnyFunction)(void (*)(void))uncounted.name)(ANY_ARGUMENTS);                   \
    atomic_fetch_add(&live[kind], change);                                                         \
    return result;                                                                                 \
  }
#define MAKER(name, kind) COUNTED(name, kind, result != NULL)
#define RELEASER(name, kind) COUNTED(name, kind, -1)
#define COMMAND(name, event) COUNTED(name, EVENT, (event) && *(cl_event *)(event))
MAKERS(MAKER)
RELEASERS(RELEASER)
COMMANDS(COMMAND)
COUNTED(clRetainEvent, EVENT, 1)

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count) {
  cl_int status = uncounted.clCreateKernelsInProgram(program, room, kernels, count);
  if (kernels && status == CL_SUCCESS) atomic_fetch_add(&live[KERNEL], room);
  return status;
}

static cl_int create_devices(cl_device_id device, const cl_device_partition_property *how,
                             cl_uint room, cl_device_id *devices, cl_uint *count) {
  cl_int status = uncounted.clCreateSubDevices(device, how, room, devices, count);
  if (devices && status == CL_SUCCESS) atomic_fetch_add(&live[DEVICE], room);
  return status;
}

__attribute__((destructor)) static void report(void) {
  static const char *const names[KINDS] = {"context", "queue",  "memory", "SVM",   "sampler",
                                           "program", "kernel", "event",  "device"};
  bool leaked = false;
  for (int kind = 0; kind < KINDS; kind++) {
    long count = atomic_load(&live[kind]);
    if (count) fprintf(stderr, "Not released: %ld of kind %s\n", count, names[kind]);
    leaked |= count != 0;
  }
  if (leaked) _exit(LEAK_EXIT_CODE);
}

void add_counting(cl_icd_dispatch *table) {
  if (!fault("count")) return;
  uncounted = *table;
#define REPLACE(name, ...) table->name = (__typeof__(table->name))(void (*)(void))counted_##name;
  MAKERS(REPLACE)
  RELEASERS(REPLACE)
  COMMANDS(REPLACE)
  REPLACE(clRetainEvent, EVENT)
  table->clCreateKernelsInProgram = create_kernels;
  table->clCreateSubDevices = create_devices;
}
