// Runs a kernel. Each launch carries all of its arguments.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../bind/handles.h"
#include "../objects/functions.h"
#include "../objects/obstacles.h"
#include "../objects/sampler.h"
#include "../process/stdout.h"
#include "../schedule/report.h"
#include "enqueue.h"
#include "local_size.h"

enum { MAX_ARGUMENT_COUNT = 1 << 16, MAX_VALUE_BYTES = 1 << 20 };
// What a chosen local size leaves room for. It is twice what NVIDIA allows.
enum { PRIVATE_BYTES_OF_AN_ITEM = 1 << 20 };

typedef struct {
  size_t size;
  const void *value;
  bool is_svm;
} Argument;

typedef struct {
  Command command;
  Kernel *kernel;
  // Of the queue's device, among the program's.
  size_t device_index;
  uint64_t submitted_at;
  bool may_compile;
  bool asked_saver;
  cl_uint dimensions;
  size_t global[3];
  size_t local[3];
  size_t offset[3];
  // Shared virtual memory that the kernel reaches through pointers stored in other memory.
  void **indirect;
  size_t indirect_count;
  // A hash of the shared virtual memory that it uses, or 0. See `spares_borrow`.
  uint64_t svm_key;
  // The bytes of values follow the arguments.
  Argument arguments[];
} Launch;

static cl_int set_argument(cl_kernel kernel, cl_uint index, const Parameter *parameter,
                           const Argument *argument) {
  if (argument->is_svm) return cl.clSetKernelArgSVMPointer(kernel, index, argument->value);
  if (!parameter->any_size || !argument->value || argument->size >= PADDED_VALUE_BYTES) {
    return cl.clSetKernelArg(kernel, index, argument->size, argument->value);
  }
  uint8_t padded[PADDED_VALUE_BYTES] = {0};
  memcpy(padded, argument->value, argument->size);
  return cl.clSetKernelArg(kernel, index, sizeof padded, padded);
}

static bool set_arguments(Launch *launch, cl_kernel kernel) {
  const KernelCode *code = launch->kernel->code;
  for (cl_uint i = 0; i < code->parameter_count; i++) {
    cl_int status = set_argument(kernel, i, &code->parameters[i], &launch->arguments[i]);
    if (status != CL_SUCCESS) return command_check(&launch->command, status, "clSetKernelArg");
  }
  if (!launch->indirect_count) return true;
  cl_int status = cl.clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                         launch->indirect_count * sizeof(void *), launch->indirect);
  return command_check(&launch->command, status, "clSetKernelExecInfo");
}

static Functions *functions_for(const Launch *launch) {
  return functions_of((Program *)launch->kernel->object.parent, launch->device_index);
}

static const size_t *offset_of(const Launch *launch) {
  return launch->offset[0] || launch->offset[1] || launch->offset[2] ? launch->offset : NULL;
}

static Shape shape_of(const Launch *launch) {
  Shape shape = {.has_offset = offset_of(launch) != NULL};
  for (int axis = 0; axis < 3; axis++) {
    shape.local[axis] = launch->local[axis];
    if (launch->global[axis] > shape.width) shape.width = launch->global[axis];
  }
  return shape;
}

static napi_value launch_result(Call *call, Task *task) {
  napi_value record = report_result(call, task);
  record_set(call, record, "askedSaver", make_flag(call, ((Launch *)task)->asked_saver));
  record_set(call, record, "mayHaveCompiled", make_flag(call, ((Launch *)task)->may_compile));
  return record;
}

static void count_time(Command *command) {
  Launch *launch = (Launch *)command;
  Shape shape = shape_of(launch);
  if (command->task.status == CL_SUCCESS &&
      functions_count(functions_for(launch), launch->kernel->code, &shape,
                      os_microseconds() - launch->submitted_at)) {
    launch->asked_saver = true;
    command->task.result = launch_result;
  }
}

// Puts PoCL's code in place, and gives the pool of cl_kernels. NULL if it could not.
static Spares *prepare(Launch *launch) {
  KernelCode *code = launch->kernel->code;
  Functions *functions = functions_for(launch);
  if (!functions) return &code->spares;
  Shape shape = shape_of(launch);
  bool counts = false;
  Spares *spares = functions_prepare(functions, code, &shape, &counts);
  if (counts) {
    launch->submitted_at = os_microseconds();
    launch->command.conclude = count_time;
  }
  return spares;
}

static bool is_uniform(const Launch *launch) {
  for (int axis = 0; launch->local[0] && axis < 3; axis++) {
    if (launch->global[axis] % launch->local[axis]) return false;
  }
  return true;
}

static void submit(Command *command, cl_command_queue queue, cl_event *event) {
  Launch *launch = (Launch *)command;
  Spares *spares = prepare(launch);
  Shape shape = shape_of(launch);
  const char *obstacle =
      spares ? obstacle_to_launch((Program *)launch->kernel->object.parent, launch->kernel->code,
                                  &shape, &launch->may_compile)
             : "the kernel's code could not be written into the scratch folder";
  if (!task_check_reason(&command->task, obstacle, "clEnqueueNDRangeKernel")) return;
  if (launch->may_compile) command->task.result = launch_result;
  if (stdout_expects_printf()) os_stdout_block();
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = spares_borrow(spares, launch->svm_key, &status);
  if (!command_check(command, status, "clCreateKernel")) return;
  if (set_arguments(launch, kernel)) {
    status = cl.clEnqueueNDRangeKernel(queue, kernel, launch->dimensions, offset_of(launch),
                                       launch->global, launch->local[0] ? launch->local : NULL,
                                       DEVICE_WAITS(command), event);
    command_check(command, status, "clEnqueueNDRangeKernel");
    // Only the driver knows how a binary was compiled.
    if (status == CL_INVALID_WORK_GROUP_SIZE && !is_uniform(launch)) {
      command->task.reason =
          "the local size does not divide the global size, which needs a program "
          "built with -cl-std=CL2.0 or later";
    }
  }
  spares_give_back(spares, launch->svm_key, kernel);
}

static void submit_suggestion(Command *command, cl_command_queue queue, cl_event *event) {
  Launch *launch = (Launch *)command;
  Spares *spares = &launch->kernel->code->spares;
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = spares_borrow(spares, launch->svm_key, &status);
  if (!command_check(command, status, "clCreateKernel")) return;
  if (set_arguments(launch, kernel)) {
    status = queue_of(command)->device->suggest_local_size(
        queue, kernel, launch->dimensions, offset_of(launch), launch->global, launch->local);
    command_check(command, status, "clGetKernelSuggestedLocalWorkSize");
  }
  spares_give_back(spares, launch->svm_key, kernel);
}

static napi_value suggestion_result(Call *call, Task *task) {
  const Launch *launch = (Launch *)task;
  napi_value sizes = make_list(call);
  for (cl_uint axis = 0; axis < launch->dimensions; axis++) {
    list_set(call, sizes, axis, make_number(call, (double)launch->local[axis]));
  }
  napi_value record = report_result(call, task);
  record_set(call, record, "local", sizes);
  return record;
}

static void describe_suggestion(Call *call, Launch *launch, const Device *device) {
  launch->command.task.result = suggestion_result;
  if (is_empty(launch->global)) call_fail(call, FAILURE_RANGE, "Expected at least one work-item");
  // The kernel requires one, or the addon has chosen.
  if (launch->local[0]) return;
  if (device->suggest_local_size) launch->command.submit = submit_suggestion;
  else if (call_require(call, &device->support, NEED_SUGGESTED_LOCAL_SIZE))
    call_fail(call, FAILURE_UNSUPPORTED,
              "The driver leaves out clGetKernelSuggestedLocalWorkSizeKHR");
}

static void dispose(Task *task) {
  free(((Launch *)task)->indirect);
  command_dispose(task);
}

static void check_global(Call *call, const Launch *launch, const Device *device) {
  size_t items = 1;
  size_t largest = 0;
  for (int axis = 0; axis < 3; axis++) {
    items = multiply_saturating(items, launch->global[axis]);
    if (launch->global[axis] + launch->offset[axis] > device->max_global_size) items = SIZE_MAX;
    if (launch->global[axis] > largest) largest = launch->global[axis];
    if (launch->offset[axis] > largest) largest = launch->offset[axis];
  }
  if (items > device->max_global_size) {
    call_fail(call, FAILURE_RANGE,
              "The global size [%zu, %zu, %zu] is more than the device can count",
              launch->global[0], launch->global[1], launch->global[2]);
  } else if (largest > INT32_MAX && device->quirks & QUIRK_31_BIT_RANGE) {
    call_fail(call, FAILURE_RANGE,
              "Expected each global size and offset to be below 2^31, which is all that this "
              "driver can count, but received %zu. Use a second dimension, or a loop in the kernel",
              largest);
  }
}

static void check_local(Call *call, Launch *launch, const Device *device,
                        const KernelLimits *limits) {
  const char *name = launch->kernel->code->name;
  const size_t *required = limits->required_size;
  size_t *local = launch->local;
  if (!local[0]) memcpy(local, required, sizeof launch->local);
  if (!local[0]) return;
  if (required[0] && memcmp(local, required, sizeof launch->local) != 0) {
    call_fail(
        call, FAILURE_RANGE,
        "Expected the local size [%zu, %zu, %zu] that %s requires but received [%zu, %zu, %zu]",
        required[0], required[1], required[2], name, local[0], local[1], local[2]);
  }
  size_t items = multiply_saturating(multiply_saturating(local[0], local[1]), local[2]);
  if (items == 0 || items > limits->work_group_size) {
    call_fail(call, FAILURE_RANGE, "A local size of %zu work-items exceeds the limit of %zu for %s",
              items, limits->work_group_size, name);
  }
  for (int axis = 0; axis < 3 && !call->failure; axis++) {
    if (local[axis] > device->max_work_item_sizes[axis]) {
      call_fail(call, FAILURE_RANGE,
                "The local size %zu exceeds the device's limit of %zu in dimension %d", local[axis],
                device->max_work_item_sizes[axis], axis);
    } else if (launch->global[axis] % local[axis] && !device->has_non_uniform_groups) {
      call_fail(call, FAILURE_RANGE,
                "The local size %zu does not divide the global size %zu in dimension %d",
                local[axis], launch->global[axis], axis);
    }
  }
}

static void choose_local(Launch *launch, const Device *device, const KernelLimits *limits) {
  size_t limit = limits->work_group_size;
  if (device->quirks & QUIRK_PRIVATE_MEMORY_ON_STACK) {
    size_t fitting = os_kernel_stack_bytes() / PRIVATE_BYTES_OF_AN_ITEM;
    if (fitting < limit) limit = fitting;
  }
  local_size_choose(device, limit, launch->global, launch->local);
}

static void check_group_count(Call *call, const Launch *launch) {
  size_t groups = 1;
  for (int axis = 0; axis < 3; axis++) groups *= launch->global[axis] / launch->local[axis];
  if (groups <= UINT32_MAX) return;
  call_fail(call, FAILURE_RANGE,
            "Expected fewer than 2^32 work-groups, which is all that this driver can count, but "
            "received %zu. Use a larger local size, or several launches with offsets",
            groups);
}

static Memory *next_kernel_memory(Call *call, Words *words, Launch *launch, bool is_const) {
  Memory *memory = next_memory(call, words, queue_of(&launch->command)->context);
  if (!memory) return NULL;
  if (memory->svm || memory->root->host_array) launch->command.stays_on_device = false;
  if (memory->svm) launch->svm_key = (launch->svm_key ^ memory->storage) * 0x9E3779B97F4A7C15;
  bool writes = !is_const && !((memory->flags | memory->root->flags) & CL_MEM_READ_ONLY);
  return use_memory(call, &launch->command, memory, memory_access(memory, writes));
}

static void next_memory_argument(Call *call, Words *words, Launch *launch, ArgumentKind kind,
                                 cl_uint index, bool is_const) {
  Argument *argument = &launch->arguments[index];
  const KernelCode *code = launch->kernel->code;
  *argument = (Argument){sizeof(cl_mem), NULL, false};
  if (kind == ARGUMENT_POINTER && next_is_zero(words)) return;
  Memory *memory = next_kernel_memory(call, words, launch, is_const);
  if (!memory) return;

  static const ArgumentKind kinds[] = {ARGUMENT_POINTER, ARGUMENT_POINTER, ARGUMENT_IMAGE,
                                       ARGUMENT_PIPE};
  cl_mem_object_type image_type = code->parameters[index].image_type;
  if (kinds[memory->kind] != kind || (image_type && image_type != memory->image_type)) {
    call_fail(call, FAILURE_TYPE, "Argument %u of %s cannot be this kind of %s", index, code->name,
              memory_name(memory));
  }
  if (memory->root_offset &&
      queue_of(&launch->command)->device->quirks & QUIRK_DROPS_SUB_BUFFER_OFFSET) {
    call_fail(
        call, FAILURE_UNSUPPORTED,
        "No support for a sub-buffer with an offset as argument %u of %s: this driver would pass "
        "the start of the whole buffer. Pass that, and the offset as a number",
        index, code->name);
  }
  argument->is_svm = memory->kind == MEMORY_SVM;
  argument->value = argument->is_svm ? (void *)memory->svm : &memory->handle;
}

static Argument next_handle_argument(Call *call, Words *words, Command *command,
                                     ArgumentKind kind) {
  const Type *type = kind == ARGUMENT_SAMPLER ? &sampler_type : &queue_type;
  void *object =
      command_use(call, command, next_object(call, words, type, command->task.object.context_state),
                  (Access){0});
  if (!object) return (Argument){0};
  if (kind == ARGUMENT_SAMPLER)
    return (Argument){sizeof(cl_sampler), &((Sampler *)object)->handle, false};
  Queue *queue = object;
  if (!queue->on_device)
    call_fail(call, FAILURE_TYPE, "A kernel can only take a device-side queue");
  return (Argument){sizeof(cl_command_queue), &queue->lane.queue, false};
}

static void check_size_is_as_before(Call *call, const Launch *launch, cl_uint index) {
  const KernelCode *code = launch->kernel->code;
  Parameter *parameter = &code->parameters[index];
  size_t size = launch->arguments[index].size;
  if (!parameter->first_size) parameter->first_size = size;
  if (size == parameter->first_size) return;
  call_fail(call, FAILURE_RANGE,
            "Expected %zu bytes for argument %u of %s, as at its first launch, but received %zu",
            parameter->first_size, index, code->name, size);
}

// Reads a kind and a size or handle for each parameter, and gives the bytes of local memory in all.
static size_t next_arguments(Call *call, Words *words, Launch *launch, Bytes values) {
  static const char *const kind_names[ARGUMENT_KINDS] = {
      "a value", "local memory", "a buffer", "an image", "a sampler", "a pipe", "a queue"};
  const KernelCode *code = launch->kernel->code;
  unsigned quirks = queue_of(&launch->command)->device->quirks;
  size_t local_bytes = 0;
  for (cl_uint i = 0; i < code->parameter_count && !call->failure; i++) {
    size_t word = next_size(call, words);
    size_t kind = (word & ~(size_t)ARGUMENT_IS_CONST) % ARGUMENT_KINDS;
    Argument *argument = &launch->arguments[i];
    if (!(code->parameters[i].kinds & 1U << kind)) {
      call_fail(call, FAILURE_TYPE, "The driver does not take %s for argument %u of %s",
                kind_names[kind], i, code->name);
    } else if (kind == ARGUMENT_VALUE) {
      *argument = (Argument){next_size(call, words), values.data, false};
      if (!argument->size || argument->size > values.length) {
        call_fail(call, FAILURE_RANGE, "Argument %u of %s has no bytes", i, code->name);
        break;
      }
      if (quirks & QUIRK_FIXED_VALUE_SIZES) check_size_is_as_before(call, launch, i);
      // Drivers may read a value as its type, so each starts on a boundary.
      size_t padded = (argument->size + 7) / 8 * 8;
      size_t used = padded < values.length ? padded : values.length;
      values = (Bytes){values.data + used, values.length - used};
    } else if (kind == ARGUMENT_LOCAL) {
      argument->size = next_size(call, words);
      if (!argument->size)
        call_require(call, &queue_of(&launch->command)->device->support, NEED_EMPTY_LOCAL_ARGUMENT);
      if (local_bytes < SIZE_MAX / 2) local_bytes += argument->size;
    } else if (kind == ARGUMENT_SAMPLER || kind == ARGUMENT_QUEUE) {
      *argument = next_handle_argument(call, words, &launch->command, (ArgumentKind)kind);
    } else {
      next_memory_argument(call, words, launch, (ArgumentKind)kind, i, word & ARGUMENT_IS_CONST);
    }
  }
  return local_bytes;
}

static void next_indirect(Call *call, Words *words, Launch *launch) {
  size_t count = (size_t)(words->end - words->next);
  if (!count) return;
  call_require(call, &queue_of(&launch->command)->device->support, NEED_clSetKernelExecInfo);
  launch->indirect = call_allocate(call, count, sizeof(void *));
  launch->command.task.dispose = dispose;
  while (launch->indirect && !call->failure && launch->indirect_count < count) {
    Memory *memory = next_kernel_memory(call, words, launch, false);
    if (memory && memory->svm) launch->indirect[launch->indirect_count++] = memory->svm;
    else call_fail(call, FAILURE_TYPE, "Expected SVMBuffers for svmPointers");
  }
}

static void describe(Call *call, Packet *packet, Launch *launch, size_t count, Bytes values) {
  Command *command = &launch->command;
  const Device *device = packet->queue->device;
  Words handle = packet_field(packet, PACKET_SUBJECT);
  Kernel *kernel = next_object(call, &handle, &kernel_type, command->task.object.context_state);
  launch->kernel = command_use(call, command, kernel, (Access){0});
  size_t dimensions = packet_size(call, packet, PACKET_DIMENSIONS);
  packet_sizes(call, packet, PACKET_EXTENT, launch->global);
  packet_sizes(call, packet, PACKET_LOCAL, launch->local);
  packet_sizes(call, packet, PACKET_OFFSET, launch->offset);
  if (!launch->kernel || !program_find_device(call, (Program *)launch->kernel->object.parent,
                                              device, &launch->device_index)) {
    return;
  }
  const KernelCode *code = launch->kernel->code;
  if (dimensions < 1 || dimensions > 3 || count != code->parameter_count) {
    call_fail(call, FAILURE_TYPE, "The addon expected 1 to 3 dimensions, and every argument");
    return;
  }
  launch->dimensions = (cl_uint)dimensions;
  const KernelLimits *limits = &code->limits[launch->device_index];
  check_global(call, launch, device);
  check_local(call, launch, device, limits);
  // PoCL aborts on a launch that does not fit.
  uint64_t local_bytes =
      next_arguments(call, &packet->arguments, launch, values) + limits->local_memory_size;
  if (local_bytes > device->local_memory_size) {
    call_fail(call, FAILURE_RANGE,
              "%s needs %" PRIu64
              " bytes of local memory, but the device's localMemSize is %" PRIu64,
              code->name, local_bytes, (uint64_t)device->local_memory_size);
  }
  next_indirect(call, &packet->memory, launch);
  if (call->failure) return;

  bool has_work = !is_empty(launch->global);
  if (has_work && !launch->local[0] && device->quirks & QUIRK_CODE_PER_LOCAL_SIZE) {
    choose_local(launch, device, limits);
  }
  if (packet->type == COMMAND_SUGGEST) describe_suggestion(call, launch, device);
  if (!has_work || packet->type == COMMAND_SUGGEST) return;
  if (launch->local[0] && device->quirks & QUIRK_32_BIT_GROUP_COUNT)
    check_group_count(call, launch);
  command->submit = submit;
  command->is_plain = true;
  command->amount = launch->global[0] * launch->global[1] * launch->global[2];
  command->short_amount = &launch->kernel->code->short_amount;
}

// The packet's bytes are the values of its arguments, each on an 8-byte boundary.
Command *describe_launch(Call *call, Packet *packet) {
  size_t count = (size_t)(packet->arguments.end - packet->arguments.next) / 2;
  size_t value_bytes = packet_size(call, packet, PACKET_VALUE_BYTES);
  if (count > MAX_ARGUMENT_COUNT || value_bytes > MAX_VALUE_BYTES ||
      value_bytes > packet->bytes.length) {
    return call_fail(call, FAILURE_RANGE, "A kernel's values can take at most %d bytes",
                     MAX_VALUE_BYTES);
  }
  size_t size = sizeof(Launch) + count * sizeof(Argument);
  Launch *launch = command_create(call, size + value_bytes, &packet->queue->lane, submit_nothing);
  if (!launch) return NULL;
  launch->command.stays_on_device = !stdout_expects_printf();
  Bytes values = {(uint8_t *)launch + size, value_bytes};
  if (values.length) memcpy(values.data, packet->bytes.data, values.length);
  describe(call, packet, launch, count, values);
  return &launch->command;
}
