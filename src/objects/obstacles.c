#include "obstacles.h"

#include <string.h>

enum {
  // A build writes its source with all of OpenCL C's own headers, and then bitcode.
  BUILD_BYTES = 4 << 20,
  BYTES_FOR_A_BYTE_OF_INPUT = 3,
  LINK_BYTES = 1 << 20,
  FILES_AT_ONCE = 8,
  // A file's name has at most 255 bytes, and PoCL adds ".so" to the kernel's.
  LONGEST_KERNEL_NAME = 252,
};

static const char *obstacle_to_files(const Program *program, size_t bytes) {
  switch (os_folder_try(program->compile_folder, bytes, FILES_AT_ONCE)) {
  case FOLDER_FULL:
    return "the disk has too little room for PoCL's compiler. Free some, or set POCL_CACHE_DIR, or "
           "TMPDIR if there is a cacheDir, to a folder on another disk";
  case FOLDER_NO_DESCRIPTORS:
    return "the process has too many open files for PoCL's compiler to work";
  case FOLDER_UNWRITABLE:
    return "PoCL's compiler cannot write to its cache folder";
  default:
    return NULL;
  }
}

const char *obstacle_to_build(const Program *program, size_t input_bytes) {
  if (!program->compile_folder) return NULL;
  return obstacle_to_files(program, BUILD_BYTES + input_bytes * BYTES_FOR_A_BYTE_OF_INPUT);
}

static bool may_abort_in_link(const Program *program) {
  return program->compile_folder && program->can_compile_at_launch &&
         program->object.context_state->quirks & QUIRK_ABORTS_IF_LINK_FAILS;
}

static const char *obstacle_to_link(const Program *program, const KernelCode *code) {
  if (strlen(code->name) > LONGEST_KERNEL_NAME) {
    return "PoCL names a file after the kernel, so the name can have at most 252 characters";
  }
  if (!os_has_linker()) {
    return "PoCL needs the linker ld to compile a kernel. Install binutils, or start from a warm "
           "cacheDir";
  }
  return obstacle_to_files(program, LINK_BYTES);
}

// Only PoCL knows the name of a program's folder, so any program's kernel of that name counts.
static bool may_be_linked(const Program *program, const KernelCode *code, const char *shape_name) {
  char file[1024];
  snprintf(file, sizeof file, "*/*/%s/%s/%s.so", code->name, shape_name, code->name);
  return os_folder_has_match(program->compile_folder, file);
}

// The one that holds the hash, or else a free one, or else any.
static atomic_uint_least64_t *slot_for(KernelCode *code, uint64_t hash) {
  for (size_t i = 0; i < CLEARED_SHAPES; i++) {
    uint64_t held = atomic_load_explicit(&code->cleared_shapes[i], memory_order_relaxed);
    if (!held || held == hash) return &code->cleared_shapes[i];
  }
  return &code->cleared_shapes[hash % (CLEARED_SHAPES - 1)];
}

const char *obstacle_to_launch(const Program *program, KernelCode *code, const Shape *shape,
                               bool *may_compile) {
  if (!program->can_compile_at_launch ||
      !(program->object.context_state->quirks & QUIRK_CODE_PER_LOCAL_SIZE))
    return NULL;
  uint64_t hash = shape_hash(shape);
  atomic_uint_least64_t *slot = slot_for(code, hash);
  if (atomic_load_explicit(slot, memory_order_relaxed) == hash) return NULL;
  *may_compile = true;
  const char *obstacle = may_abort_in_link(program) ? obstacle_to_link(program, code) : NULL;
  char name[SHAPE_NAME_BYTES];
  name_shape(shape, name);
  if (obstacle && !may_be_linked(program, code, name)) return obstacle;
  atomic_store_explicit(slot, hash, memory_order_relaxed);
  return NULL;
}

const char *obstacle_to_export(const Program *program) {
  for (size_t i = 0; may_abort_in_link(program) && i < program->kernel_count; i++) {
    const char *obstacle = obstacle_to_link(program, &program->kernels[i]);
    if (obstacle && !may_be_linked(program, &program->kernels[i], "0-0-0")) return obstacle;
  }
  return NULL;
}
