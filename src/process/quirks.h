// Faults and costs of drivers that need another code path. Those of builds and the cache are in
// lib/vendors.
#pragma once

#include "opencl.h"

typedef enum {
  // Oclgrind keeps unguarded global state, so only one thread may be inside it.
  QUIRK_SINGLE_THREADED = 1 << 0,
  // PoCL and NVIDIA take a value in a buffer's place for an address. They also refuse a NULL
  // argument without reading it, by which a probe can find the buffers. Others crash on that.
  QUIRK_NEEDS_PROBES = 1 << 1,
  // Oclgrind finds an undefined function only as it makes a kernel, and clCreateKernelsInProgram
  // then gives a broken one.
  QUIRK_LATE_LINK_ERRORS = 1 << 2,
  // On NVIDIA a release waits for running kernels while holding a lock that other calls need.
  QUIRK_BLOCKING_RELEASE = 1 << 3,
  // On NVIDIA an event adds 40% to a small launch, and a fault fails every later event too.
  QUIRK_COSTLY_EVENTS = 1 << 4,
  // On NVIDIA an event ends only after all older events of the context, on any queue.
  QUIRK_EVENTS_END_IN_ORDER = 1 << 5,
  // PoCL crashes when it fills a 1D image over a buffer.
  QUIRK_NO_BUFFER_IMAGE_FILL = 1 << 6,
  // On a CPU, PoCL releases a buffer with no more than a `free`.
  QUIRK_QUICK_RELEASE = 1 << 7,
  // On a CPU, PoCL compiles for each local size, and does not say which one it has chosen. The
  // cache must know, so the addon chooses.
  QUIRK_CODE_PER_LOCAL_SIZE = 1 << 8,
  // On a CPU, PoCL numbers work-groups in 32 bits, and skips the rest or aborts.
  QUIRK_32_BIT_GROUP_COUNT = 1 << 9,
  // On a CPU, PoCL keeps a whole work-group's private memory on a thread's stack, and does not say
  // how much that is.
  QUIRK_PRIVATE_MEMORY_ON_STACK = 1 << 10,
  // On a CPU, PoCL links a kernel as it launches or exports it, and before 7.0 aborts if it cannot.
  QUIRK_ABORTS_IF_LINK_FAILS = 1 << 11,
  // On NVIDIA the first use of CL_MEM_COPY_HOST_PTR memory waits for the kernels of every queue.
  QUIRK_BLOCKING_INITIAL_DATA = 1 << 12,
  // NVIDIA keeps a launch's sizes, offsets and group ids in signed 32 bits, and refuses none.
  QUIRK_31_BIT_RANGE = 1 << 13,
  // With event callbacks, NVIDIA can deadlock while many queues read into unpinned memory.
  QUIRK_CALLBACKS_DEADLOCK = 1 << 14,
  // PoCL's unmap frees the oldest mapping at that address, even one whose map has yet to run.
  QUIRK_UNMAPS_OLDEST = 1 << 15,
  // On a CPU, PoCL works in the very memory that it is given, so the addon can copy to and from a
  // buffer by itself. Buffers over the same memory stand in for sub-buffers, which PoCL 7 reads at
  // each enqueue without a lock, while its own threads may free one.
  QUIRK_WORKS_IN_PLACE = 1 << 16,
  // NVIDIA, and PoCL on several cores, return from an ordinary enqueue at once, and end a command
  // whose awaited event fails. So one thread can serve all queues, and leave waits to the device.
  QUIRK_SOUND_QUEUES = 1 << 17,
  // Oclgrind reports overruns and uninitialized reads, which reused memory would hide.
  QUIRK_CHECKS_ACCESSES = 1 << 18,
  // On a CPU, PoCL takes a value of any size, and the kernel would read past one that is too short.
  QUIRK_TAKES_ANY_SIZE = 1 << 19,
  // Mesa 22 takes the offsets and sizes of a 1D image over a buffer for bytes, and not for pixels.
  QUIRK_NO_BUFFER_IMAGES = 1 << 20,
  // Mesa 22 maps a 1D array from its first layer, whichever is asked for.
  QUIRK_MAPS_FROM_FIRST_LAYER = 1 << 21,
  // PoCL-Remote reports success for a launch that its daemon refused, and gives a kernel's required
  // local size only in the text of its attributes.
  QUIRK_HIDES_REQUIRED_SIZE = 1 << 22,
  // PoCL-Remote gives a kernel the start of the whole buffer for a sub-buffer.
  QUIRK_DROPS_SUB_BUFFER_OFFSET = 1 << 23,
  // PoCL-Remote makes room for the values of a kernel's first launch, and overruns it with larger.
  QUIRK_FIXED_VALUE_SIZES = 1 << 24,
  // PoCL-Remote gives zeroes for the layers of an image array.
  QUIRK_NO_IMAGE_ARRAYS = 1 << 25,
  // PoCL-Remote leaves no gaps between the rows of a mapped region, whatever pitch it reports.
  QUIRK_PACKS_MAPPED_ROWS = 1 << 26,
  // PoCL-Remote connects a client's daemons to each other, and all stop serving it if one ends.
  QUIRK_NEEDS_ALL_DAEMONS = 1 << 27,
} Quirk;

unsigned quirks_of(cl_platform_id platform, cl_device_id device);
