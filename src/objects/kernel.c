#include "kernel.h"

#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../bind/query.h"
#include "methods.h"

#define KIND(name) (1U << ARGUMENT_##name)

static const struct {
  const char *name;
  unsigned kinds;
  cl_mem_object_type image_type;
} opaque_types[] = {
    {"sampler_t", KIND(SAMPLER), 0},
    {"queue_t", KIND(QUEUE), 0},
    {"image1d_t", KIND(IMAGE), CL_MEM_OBJECT_IMAGE1D},
    {"image1d_buffer_t", KIND(IMAGE), CL_MEM_OBJECT_IMAGE1D_BUFFER},
    {"image1d_array_t", KIND(IMAGE), CL_MEM_OBJECT_IMAGE1D_ARRAY},
    {"image2d_t", KIND(IMAGE), CL_MEM_OBJECT_IMAGE2D},
    {"image2d_array_t", KIND(IMAGE), CL_MEM_OBJECT_IMAGE2D_ARRAY},
    {"image3d_t", KIND(IMAGE), CL_MEM_OBJECT_IMAGE3D},
};

static cl_ulong argument_number_info(cl_kernel kernel, cl_uint index, cl_uint code) {
  cl_ulong number = 0;
  return cl.clGetKernelArgInfo(kernel, index, code, sizeof number, &number, NULL) ? 0 : number;
}

// Leaves `kinds` at 0 if the driver withholds argument info.
static void read_parameter(cl_kernel kernel, cl_uint index, Parameter *parameter) {
  cl_ulong address = argument_number_info(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  if (!address) return;
  cl_ulong access = argument_number_info(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  cl_ulong qualifiers = argument_number_info(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  if (qualifiers & CL_KERNEL_ARG_TYPE_PIPE) parameter->kinds = KIND(PIPE);
  else if (access && access != CL_KERNEL_ARG_ACCESS_NONE) parameter->kinds = KIND(IMAGE);
  else if (address == CL_KERNEL_ARG_ADDRESS_LOCAL) parameter->kinds = KIND(LOCAL);
  else if (address == CL_KERNEL_ARG_ADDRESS_PRIVATE) parameter->kinds = KIND(VALUE);
  else parameter->kinds = KIND(POINTER);

  // A name that does not fit is none of ours.
  char type[64] = "";
  (void)cl.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type - 1, type, NULL);
  for (size_t i = 0; i < sizeof opaque_types / sizeof *opaque_types; i++) {
    if (strcmp(type, opaque_types[i].name) != 0) continue;
    parameter->kinds = opaque_types[i].kinds;
    parameter->image_type = opaque_types[i].image_type;
  }
}

// Finds out what argument info does not say, with values that these drivers are known to survive.
static void probe_parameter(cl_kernel kernel, cl_uint index, Parameter *parameter,
                            unsigned quirks) {
  static const uint8_t zeroes[PADDED_VALUE_BYTES];
  bool described = parameter->kinds != 0;
  if (described && parameter->kinds != KIND(VALUE)) return;
  // Only pointers take NULL, and only those outside local memory take a null buffer.
  if (cl.clSetKernelArg(kernel, index, sizeof(cl_mem), NULL) == CL_SUCCESS) {
    bool global = cl.clSetKernelArg(kernel, index, sizeof(cl_mem), zeroes) == CL_SUCCESS;
    // PoCL takes a typedef of sampler_t for a pointer, and nothing is safe to pass for it.
    if (described) parameter->kinds = 0;
    else parameter->kinds = global ? KIND(POINTER) : KIND(LOCAL);
    return;
  }
  parameter->any_size = quirks & QUIRK_TAKES_ANY_SIZE &&
                        cl.clSetKernelArg(kernel, index, sizeof zeroes, zeroes) == CL_SUCCESS &&
                        cl.clSetKernelArg(kernel, index, 1, zeroes) == CL_SUCCESS;
  if (!described) {
    parameter->kinds = KIND(VALUE) | KIND(IMAGE) | KIND(SAMPLER) | KIND(PIPE) | KIND(QUEUE);
  }
}

static void parse_required_size(char *attributes, size_t sizes[3]) {
  static const char START[] = "reqd_work_group_size(";
  char *next = strstr(attributes, START);
  if (!next) return;
  next += strlen(START);
  for (int axis = 0; axis < 3; axis++) {
    sizes[axis] = (size_t)strtoull(next, &next, 10);
    next += strspn(next, ", ");
  }
}

static KernelLimits read_limits(cl_kernel kernel, cl_device_id device, unsigned quirks) {
  // What a driver will not say is left for it to check at the launch.
  KernelLimits limits = {.work_group_size = SIZE_MAX};
  (void)cl.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t),
                                    &limits.work_group_size, NULL);
  (void)cl.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(cl_ulong),
                                    &limits.local_memory_size, NULL);
  (void)cl.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                    sizeof limits.required_size, limits.required_size, NULL);
  if (quirks & QUIRK_HIDES_REQUIRED_SIZE) {
    char text[1024] = "";
    (void)cl.clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof text - 1, text, NULL);
    parse_required_size(text, limits.required_size);
  }
  return limits;
}

static bool read_code(const Program *program, KernelCode *code, Task *build) {
  cl_kernel kernel = code->for_queries;
  size_t size = 0;
  cl_int status = cl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
  if (status == CL_SUCCESS) {
    status = cl.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &code->parameter_count,
                                NULL);
  }
  if (!task_check(build, status, "clGetKernelInfo")) return false;
  code->name = calloc(size + 1, 1);
  code->parameters = calloc(code->parameter_count + 1, sizeof *code->parameters);
  code->limits = calloc(program->devices.count, sizeof *code->limits);
  status = code->name && code->parameters && code->limits
               ? cl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, code->name, NULL)
               : CL_OUT_OF_HOST_MEMORY;
  return task_check(build, status, "clGetKernelInfo");
}

static void load_code(const Program *program, KernelCode *code, Task *build) {
  if (!read_code(program, code, build)) return;
  cl_int status = CL_SUCCESS;
  spares_init(&code->spares, program->handle, code->name);
  cl_kernel spare = spares_borrow(&code->spares, 0, &status);
  if (!task_check(build, status, "clCreateKernel")) return;
  spares_give_back(&code->spares, 0, spare);

  for (size_t i = 0; i < program->devices.count; i++) {
    code->limits[i] = read_limits(code->for_queries, program_device_id(program, i),
                                  program->devices.items[i]->quirks);
  }
  bool has_info = supports(&program->context->support, NEED_clGetKernelArgInfo);
  unsigned quirks = program->object.context_state->quirks;
  for (cl_uint i = 0; i < code->parameter_count; i++) {
    Parameter *parameter = &code->parameters[i];
    if (has_info) read_parameter(code->for_queries, i, parameter);
    if (quirks & QUIRK_NEEDS_PROBES) probe_parameter(spare, i, parameter, quirks);
    else if (!parameter->kinds) parameter->kinds = ~0U;
  }
}

static bool try_each_kernel(const Program *program, Task *build) {
  size_t size = 0;
  (void)cl.clGetProgramInfo(program->handle, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
  char *names = calloc(size + 2, 1);
  if (!names) return task_check(build, CL_OUT_OF_HOST_MEMORY, "calloc");
  (void)cl.clGetProgramInfo(program->handle, CL_PROGRAM_KERNEL_NAMES, size, names, NULL);
  cl_int status = CL_SUCCESS;
  for (char *name = names; *name && status == CL_SUCCESS; name += strlen(name) + 1) {
    name[strcspn(name, ";")] = '\0';
    cl_kernel kernel = cl.clCreateKernel(program->handle, name, &status);
    if (kernel) (void)cl.clReleaseKernel(kernel);
  }
  free(names);
  return task_check(build, status ? CL_LINK_PROGRAM_FAILURE : CL_SUCCESS, "clCreateKernel");
}

void kernels_load(Program *program, Task *build) {
  if (program->object.context_state->quirks & QUIRK_LATE_LINK_ERRORS &&
      !try_each_kernel(program, build))
    return;
  const char *routine = "clCreateKernelsInProgram";
  cl_uint count = 0;
  if (!task_check(build, cl.clCreateKernelsInProgram(program->handle, 0, NULL, &count), routine) ||
      count == 0) {
    return;
  }
  cl_kernel *handles = calloc(count, sizeof(cl_kernel));
  program->kernels = calloc(count, sizeof *program->kernels);
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  if (handles && program->kernels) {
    status = cl.clCreateKernelsInProgram(program->handle, count, handles, NULL);
  }
  task_check(build, status, routine);
  for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++) {
    KernelCode *code = &program->kernels[program->kernel_count++];
    code->for_queries = handles[i];
    load_code(program, code, build);
  }
  free(handles);
}

void kernels_destroy(Program *program) {
  for (size_t i = 0; i < program->kernel_count; i++) {
    KernelCode *code = &program->kernels[i];
    spares_destroy(&code->spares);
    (void)cl.clReleaseKernel(code->for_queries);
    free(code->name);
    free(code->parameters);
    free(code->limits);
  }
  free(program->kernels);
}

void spares_init(Spares *spares, cl_program program, const char *name) {
  *spares = (Spares){.program = program, .name = name};
  os_mutex_init(&spares->lock);
}

void spares_destroy(Spares *spares) {
  if (!spares->program) return;
  while (spares->count) (void)cl.clReleaseKernel(spares->kernels[--spares->count].handle);
  os_mutex_destroy(&spares->lock);
}

// With the lock held.
static cl_kernel remove_spare(Spares *spares, size_t index) {
  cl_kernel handle = spares->kernels[index].handle;
  for (spares->count--; index < spares->count; index++) {
    spares->kernels[index] = spares->kernels[index + 1];
  }
  return handle;
}

cl_kernel spares_borrow(Spares *spares, uint64_t svm_key, cl_int *status) {
  cl_kernel spare = NULL;
  os_lock(&spares->lock);
  for (size_t i = spares->count; i-- > 0 && !spare;) {
    if (spares->kernels[i].svm_key == svm_key) spare = remove_spare(spares, i);
  }
  os_unlock(&spares->lock);
  return spare ? spare : cl.clCreateKernel(spares->program, spares->name, status);
}

void spares_give_back(Spares *spares, uint64_t svm_key, cl_kernel borrowed) {
  os_lock(&spares->lock);
  cl_kernel oldest = spares->count == MOST_SPARES ? remove_spare(spares, 0) : NULL;
  spares->kernels[spares->count++] = (Spare){borrowed, svm_key};
  os_unlock(&spares->lock);
  if (oldest) (void)cl.clReleaseKernel(oldest);
}

static bool is_sub_group_query(cl_uint code) {
  return code == CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE ||
         code == CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE ||
         (code >= CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT &&
          code <= CL_KERNEL_COMPILE_NUM_SUB_GROUPS);
}

static cl_int query(Call *call, Object *object, Query *query) {
  const Program *program = (Program *)object->parent;
  const KernelCode *code = ((Kernel *)object)->code;
  if (query->code >= CL_KERNEL_ARG_ADDRESS_QUALIFIER && query->code <= CL_KERNEL_ARG_NAME) {
    if (query->index >= code->parameter_count) {
      call_fail(call, FAILURE_RANGE, "%s has no parameter %u", code->name, query->index);
    }
    if (!call_require(call, &program->context->support, NEED_clGetKernelArgInfo)) return CL_SUCCESS;
    return QUERY(query, clGetKernelArgInfo, code->for_queries, query->index);
  }
  if (!query->device) return QUERY(query, clGetKernelInfo, code->for_queries);

  size_t index;
  if (!program_find_device(call, program, query->device, &index)) return CL_SUCCESS;
  cl_device_id device = program_device_id(program, index);
  if (query->code == CL_KERNEL_COMPILE_WORK_GROUP_SIZE) {
    size_t size = sizeof code->limits[index].required_size;
    if (query->size_out) *query->size_out = size;
    if (query->size >= size) memcpy(query->value, code->limits[index].required_size, size);
    return CL_SUCCESS;
  }
  if (!is_sub_group_query(query->code)) {
    return QUERY(query, clGetKernelWorkGroupInfo, code->for_queries, device);
  }
  if (!call_require(call, &((Device *)query->device)->support, NEED_clGetKernelSubGroupInfo)) {
    return CL_SUCCESS;
  }
  query->routine = "clGetKernelSubGroupInfo";
  return cl.clGetKernelSubGroupInfo(code->for_queries, device, query->code,
                                    query->input_count * sizeof(size_t), query->input, query->size,
                                    query->value, query->size_out);
}

const Type kernel_type = {.name = "Kernel", .destroys_inline = true, .query = query};

// ([program, index in its kernelNames]): a handle.
static napi_value create_kernel(Call *call) {
  Words words = argument_words(call, 0);
  Program *program = next_object(call, &words, &program_type, NULL);
  size_t index = next_size(call, &words);
  if (!program) return NULL;
  if (index >= program->kernel_count) call_fail(call, FAILURE_RANGE, "There is no such kernel");
  Kernel *kernel = object_create(call, &kernel_type, sizeof *kernel, program);
  if (!kernel) return NULL;
  kernel->code = &program->kernels[index];
  // It may be all that keeps a released program alive.
  kernel->object.weight = program->object.weight / program->kernel_count;
  return handle_return(call, kernel);
}

// (kernel, attributes): gives those that were stored with a binary, for a driver that loses them.
static napi_value restore_attributes(Call *call) {
  Kernel *kernel = argument_object(call, 0, &kernel_type);
  char *attributes = argument_text(call, 1);
  const Program *program = call->failure ? NULL : (Program *)kernel->object.parent;
  for (size_t i = 0; program && i < program->devices.count; i++) {
    if (program->devices.items[i]->quirks & QUIRK_HIDES_REQUIRED_SIZE)
      parse_required_size(attributes, kernel->code->limits[i].required_size);
  }
  free(attributes);
  return NULL;
}

const Method kernel_methods[] = {
    {"createKernel", create_kernel}, {"restoreAttributes", restore_attributes}, {0}};
