#include "functions.h"

#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../cache/saver.h"
#include "../cache/scratch.h"
#include "../memory/parts.h"
#include "methods.h"

enum {
  // Launches of one shape that take this long in all are worth a compile on an idle core.
  WORTH_MICROSECONDS = 10000,
  // PoCL reads a file again whenever it has dropped the function, and aborts if the file has gone.
  RECHECK_MICROSECONDS = 5000,
  MAX_REQUESTS = 256,
  REMEMBERED_SHAPES = 32,
  SMALL_GRID_LIMIT = 65535,
};

// The parts that lib/cache/targets.js sends, and those that follow for each file. A file's kernel
// is '' if all need it, and its place is FOLDER/FILE_FOLDER/FILE_SHAPE/FILE_NAME.
enum { FOLDER, LATE_FOLDER, LATE_BINARY, OPTIONS, REQUEST_NAME, ORDER, FIRST_FILE };
enum { FILE_KERNEL, FILE_FOLDER, FILE_SHAPE, FILE_NAME, FILE_BYTES, FILE_PARTS };

static const char GENERIC[] = "0-0-0";

typedef enum { STAGE_COUNTING, STAGE_REQUESTED, STAGE_SETTLED, STAGE_ARRIVED } Stage;

typedef struct {
  // With the greatest width so far, since PoCL loads the function again for a greater one.
  Shape shape;
  Stage stage;
  uint64_t checked_at;
  uint64_t microseconds;
} Use;

typedef struct {
  Use uses[REMEMBERED_SHAPES];
  size_t use_count;
  Spares late_spares;
} KernelUses;

struct Functions {
  Functions *next;
  const Program *program;
  size_t device_index;
  Parts parts;
  // Guards the fields below.
  OsMutex lock;
  KernelUses *kernels;
  unsigned request_count;
  // PoCL keeps the first function that it loaded for a shape. So one that arrives later runs in a
  // second program, which has the same binary under another folder's name.
  cl_program late_program;
};

Functions *functions_of(const Program *program, size_t index) {
  Functions *functions = atomic_load(&((Program *)program)->functions);
  while (functions && functions->device_index != index) functions = functions->next;
  return functions;
}

static void destroy(Functions *functions) {
  for (size_t i = 0; functions->kernels && i < functions->program->kernel_count; i++) {
    spares_destroy(&functions->kernels[i].late_spares);
  }
  if (functions->late_program) (void)cl.clReleaseProgram(functions->late_program);
  os_mutex_destroy(&functions->lock);
  parts_free(&functions->parts);
  free(functions->kernels);
  free(functions);
}

void functions_destroy(Program *program) {
  for (Functions *next, *functions = program->functions; functions; functions = next) {
    next = functions->next;
    destroy(functions);
  }
}

static bool is_small(const Shape *shape) { return shape->width < SMALL_GRID_LIMIT; }

uint64_t shape_hash(const Shape *shape) {
  uint64_t key = (uint64_t)shape->local[0] << 42 | (uint64_t)shape->local[1] << 22 |
                 (uint64_t)shape->local[2] << 2 | (uint64_t)shape->has_offset << 1 |
                 is_small(shape);
  key *= 0x9e3779b97f4a7c15;
  return key ^ key >> 32;
}

void name_shape(const Shape *shape, char name[SHAPE_NAME_BYTES]) {
  snprintf(name, SHAPE_NAME_BYTES, "%zu-%zu-%zu%s%s", shape->local[0], shape->local[1],
           shape->local[2], shape->has_offset ? "" : "-goffs0",
           is_small(shape) ? "-smallgrid" : "");
}

static KernelUses *uses_of(const Functions *functions, const KernelCode *code) {
  return &functions->kernels[code - functions->program->kernels];
}

static Use *find_use(KernelUses *kernel, const Shape *shape) {
  for (size_t i = 0; i < kernel->use_count && i < REMEMBERED_SHAPES; i++) {
    const Shape *known = &kernel->uses[i].shape;
    if (memcmp(known->local, shape->local, sizeof shape->local) == 0 &&
        known->has_offset == shape->has_offset && is_small(known) == is_small(shape)) {
      return &kernel->uses[i];
    }
  }
  return NULL;
}

// The index of the parts of a kernel's file, or 0 if there is none.
static size_t find_file(const Parts *parts, const char *kernel, const char *shape) {
  for (size_t at = FIRST_FILE; at < parts->count; at += FILE_PARTS) {
    if (strcmp(parts->items[at + FILE_KERNEL], kernel) == 0 &&
        strcmp(parts->items[at + FILE_SHAPE], shape) == 0) {
      return at;
    }
  }
  return 0;
}

static void name_file(const Parts *parts, size_t folder, size_t file, const char *shape,
                      char name[SCRATCH_PATH_BYTES]) {
  snprintf(name, SCRATCH_PATH_BYTES, "%s/%s/%s/%s", parts->items[folder],
           parts->items[file + FILE_FOLDER], shape, parts->items[file + FILE_NAME]);
}

static bool restore(const Parts *parts, size_t folder, const char *kernel, const char *shape) {
  size_t file = find_file(parts, kernel, shape);
  if (!file) return true;
  char name[SCRATCH_PATH_BYTES];
  name_file(parts, folder, file, shape, name);
  Bytes bytes = part_bytes(parts, file + FILE_BYTES);
  return scratch_has(name) || scratch_write(name, &bytes, 1);
}

static bool has_arrived(const Parts *parts, const char *kernel, const char *shape) {
  size_t generic = find_file(parts, kernel, GENERIC);
  if (!generic) return false;
  char name[SCRATCH_PATH_BYTES];
  name_file(parts, LATE_FOLDER, generic, shape, name);
  return scratch_has(name);
}

static cl_program build_late_program(const Functions *functions) {
  const Program *program = functions->program;
  const cl_device_id *device = &program->devices.handles[functions->device_index];
  Bytes binary = part_bytes(&functions->parts, LATE_BINARY);
  cl_program late =
      cl.clCreateProgramWithBinary(program->context->state.handle, 1, device, &binary.length,
                                   (const uint8_t **)&binary.data, NULL, NULL);
  // PoCL takes its treatment of denormals from the options of each build.
  const char *options = functions->parts.items[OPTIONS];
  if (!late || cl.clBuildProgram(late, 1, device, options, NULL, NULL) == CL_SUCCESS) return late;
  (void)cl.clReleaseProgram(late);
  return NULL;
}

static Stage take_late_function(Functions *functions, const KernelCode *code) {
  if (!functions->late_program) functions->late_program = build_late_program(functions);
  if (!functions->late_program) return STAGE_SETTLED;
  Spares *spares = &uses_of(functions, code)->late_spares;
  if (!spares->program) spares_init(spares, functions->late_program, code->name);
  return STAGE_ARRIVED;
}

static bool check_files(Functions *functions, const KernelCode *code, Use *use) {
  const Parts *parts = &functions->parts;
  char shape[SHAPE_NAME_BYTES];
  name_shape(&use->shape, shape);
  if (find_file(parts, code->name, shape)) use->stage = STAGE_SETTLED;
  if (use->stage < STAGE_SETTLED && parts->sizes[LATE_BINARY] &&
      has_arrived(parts, code->name, shape)) {
    use->stage = take_late_function(functions, code);
  }
  size_t folder = use->stage == STAGE_ARRIVED ? LATE_FOLDER : FOLDER;
  return restore(parts, folder, "", GENERIC) && restore(parts, folder, code->name, GENERIC) &&
         restore(parts, folder, code->name, shape);
}

Spares *functions_prepare(Functions *functions, KernelCode *code, const Shape *shape,
                          bool *counts) {
  KernelUses *kernel = uses_of(functions, code);
  uint64_t now = os_microseconds();
  os_lock(&functions->lock);
  Use *use = find_use(kernel, shape);
  if (!use) {
    use = &kernel->uses[kernel->use_count++ % REMEMBERED_SHAPES];
    *use = (Use){.shape = *shape};
  }
  if (shape->width > use->shape.width) {
    use->shape.width = shape->width;
    use->checked_at = 0;
  }
  bool ready = use->checked_at + RECHECK_MICROSECONDS > now;
  if (!ready && (ready = check_files(functions, code, use))) use->checked_at = now;
  *counts = use->stage == STAGE_COUNTING;
  Spares *spares = use->stage == STAGE_ARRIVED ? &kernel->late_spares : &code->spares;
  os_unlock(&functions->lock);
  return ready ? spares : NULL;
}

static bool request(const Functions *functions, const KernelCode *code, const Shape *shape) {
  char shape_name[SHAPE_NAME_BYTES];
  char name[SCRATCH_PATH_BYTES];
  name_shape(shape, shape_name);
  snprintf(name, sizeof name, "%s.%u.%s", functions->parts.items[REQUEST_NAME],
           (unsigned)(code - functions->program->kernels), shape_name);
  Bytes order = part_bytes(&functions->parts, ORDER);
  return saver_request(name, &order, 1);
}

bool functions_count(Functions *functions, const KernelCode *code, const Shape *shape,
                     uint64_t microseconds) {
  os_lock(&functions->lock);
  Use *use = find_use(uses_of(functions, code), shape);
  bool worth = use && use->stage == STAGE_COUNTING &&
               (use->microseconds += microseconds) >= WORTH_MICROSECONDS;
  if (worth) use->stage = STAGE_REQUESTED;
  bool asks = worth && functions->request_count < MAX_REQUESTS;
  functions->request_count += asks;
  os_unlock(&functions->lock);
  return asks && request(functions, code, shape);
}

// ([program, index of a device, count, sizes...], parts)
static napi_value look_after_functions(Call *call) {
  Words words = argument_words(call, 0);
  Bytes bytes = argument_bytes(call, 1);
  Program *program = next_object(call, &words, &program_type, NULL);
  Functions *functions = call_allocate(call, 1, sizeof *functions);
  if (!functions) return NULL;
  os_mutex_init(&functions->lock);
  functions->program = program;
  functions->device_index = next_size(call, &words);
  functions->kernels = call_allocate(call, program->kernel_count, sizeof *functions->kernels);
  next_parts(call, &words, bytes, &functions->parts);
  size_t count = functions->parts.count;
  if (functions->device_index >= program->devices.count || count < FIRST_FILE ||
      (count - FIRST_FILE) % FILE_PARTS) {
    call_fail(call, FAILURE_TYPE, "The addon expected a device of the program, and its files");
  }
  if (call->failure) {
    destroy(functions);
    return NULL;
  }
  functions->next = program->functions;
  atomic_store(&program->functions, functions);
  return NULL;
}

const Method function_methods[] = {{"lookAfterFunctions", look_after_functions}, {0}};
