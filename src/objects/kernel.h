#pragma once

#include "../bind/inbox.h"
#include "program.h"

typedef enum {
  ARGUMENT_VALUE,
  ARGUMENT_LOCAL,
  ARGUMENT_POINTER,
  ARGUMENT_IMAGE,
  ARGUMENT_SAMPLER,
  ARGUMENT_PIPE,
  ARGUMENT_QUEUE,
  ARGUMENT_KINDS,
} ArgumentKind;

// Added to a kind where the kernel cannot write through the parameter.
enum { ARGUMENT_IS_CONST = 16 };

// A value of unchecked size is padded to this, so the kernel does not read past it.
enum { PADDED_VALUE_BYTES = 1024 };

// What the driver says of a parameter. It would treat a value given for a pointer as an address.
typedef struct {
  unsigned kinds; // a bit for each ArgumentKind that it can take
  cl_mem_object_type image_type;
  bool any_size;
  // Of its first value, or 0. Only the JS thread uses it.
  size_t first_size;
} Parameter;

typedef struct {
  size_t work_group_size;
  cl_ulong local_memory_size;
  size_t required_size[3];
} KernelLimits;

typedef struct {
  cl_kernel handle;
  uint64_t svm_key;
} Spare;

enum { MOST_SPARES = 8 };

// Setting arguments is not thread-safe, so each launch borrows a cl_kernel of its own.
typedef struct {
  OsMutex lock;
  cl_program program;
  const char *name;
  // Oldest first.
  Spare kernels[MOST_SPARES];
  size_t count;
} Spares;

enum { CLEARED_SHAPES = 128 };

struct KernelCode {
  char *name;
  // Never given arguments, so any thread can query it.
  cl_kernel for_queries;
  Parameter *parameters;
  cl_uint parameter_count;
  // One for each of the program's devices.
  KernelLimits *limits;
  Spares spares;
  // See the field of a Command.
  atomic_size_t short_amount;
  // Hashes of shapes in which obstacles.c has let it be launched.
  atomic_uint_least64_t cleared_shapes[CLEARED_SHAPES];
};

typedef struct {
  // Its parent is the program.
  Object object;
  KernelCode *code;
} Kernel;

extern const Type kernel_type;

// Part of the build job, since making a kernel waits for any export of its program.
void kernels_load(Program *program, Task *build);
void kernels_destroy(Program *program);

void spares_init(Spares *spares, cl_program program, const char *name);
void spares_destroy(Spares *spares);
// Exec info cannot be taken back, and NVIDIA remembers an SVM argument after it is replaced. Either
// fails later launches once that memory is freed, so a spare serves only launches with the same
// key.
cl_kernel spares_borrow(Spares *spares, uint64_t svm_key, cl_int *status);
void spares_give_back(Spares *spares, uint64_t svm_key, cl_kernel borrowed);
