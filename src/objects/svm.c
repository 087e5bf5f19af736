// Shared virtual memory.
#include <string.h>

#include "../bind/handles.h"
#include "memory.h"
#include "methods.h"

static void require_svm(Call *call, const Context *context, cl_ulong capability, const char *name) {
  for (size_t i = 0; i < context->devices.count; i++) {
    if (query_number(context->devices.handles[i], CL_DEVICE_SVM_CAPABILITIES) & capability)
      continue;
    call_fail(call, FAILURE_UNSUPPORTED,
              "No support for this shared virtual memory: it needs OpenCL 2.0 with '%s' in the "
              "device's svmCapabilities",
              name);
  }
}

static void give_storage(Call *call, Memory *svm, cl_uint alignment) {
  // It keeps these blocks apart from those of buffers, which have no such flag.
  const cl_mem_flags is_svm = CL_MEM_USE_HOST_PTR;
  ContextState *state = &svm->context->state;
  if (memory_take_block(call, svm, svm->flags | is_svm, !alignment)) {
    Allocation *memory = &svm->block->memory;
    driver_enter(state);
    memory->svm = cl.clSVMAlloc(state->handle, svm->flags, memory->size, alignment);
    driver_leave(state);
    if (!memory->svm) call_driver(call, CL_MEM_OBJECT_ALLOCATION_FAILURE, "clSVMAlloc");
    svm->block->is_reusable &= !call->failure;
  }
  if (!call->failure) svm->svm = svm->block->memory.svm;
}

// ([context, flags, size, fine-grained, atomics, alignment or 0, cleared]): a handle.
static napi_value create_svm(Call *call) {
  static const Need needs[] = {NEED_clSVMAlloc,
                               NEED_clSVMFree,
                               NEED_clEnqueueSVMMemcpy,
                               NEED_clEnqueueSVMMemFill,
                               NEED_clEnqueueSVMMap,
                               NEED_clEnqueueSVMUnmap,
                               NEED_clSetKernelArgSVMPointer};
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  cl_mem_flags flags = next_memory_flags(call, &words, context);
  size_t size = next_size(call, &words);
  bool fine = next_size(call, &words);
  bool atomics = next_size(call, &words);
  cl_uint alignment = (cl_uint)next_size(call, &words);
  bool cleared = next_size(call, &words);
  if (!context) return NULL;
  for (size_t i = 0; i < sizeof needs / sizeof *needs; i++) {
    call_require(call, &context->support, needs[i]);
  }
  if (fine) require_svm(call, context, CL_DEVICE_SVM_FINE_GRAIN_BUFFER, "fine-grain-buffer");
  if (atomics) require_svm(call, context, CL_DEVICE_SVM_ATOMICS, "atomics");
  memory_check_size(call, context, size);
  Memory *svm = memory_create(call, context, MEMORY_SVM, NULL);
  if (!svm) return NULL;
  svm->size = size;
  svm->flags =
      flags | (fine ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0) | (atomics ? CL_MEM_SVM_ATOMICS : 0);

  give_storage(call, svm, alignment);
  if (svm->svm && cleared && fine) memset(svm->svm, 0, size);
  svm->needs_preparing = cleared && !fine;
  return memory_return(call, svm);
}

static napi_value svm_address(Call *call) {
  Memory *memory = argument_object(call, 0, &memory_type);
  return memory ? make_bigint(call, (uintptr_t)memory->svm) : NULL;
}

const Method svm_methods[] = {{"createSVM", create_svm}, {"svmAddress", svm_address}, {0}};
