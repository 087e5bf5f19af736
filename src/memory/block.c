#include "block.h"

enum { OWN_PAGES_BYTES = 4 << 20, QUICK_BYTES = 1 << 20 };

bool allocate_on_host(Allocation *memory) {
  bool has_own_pages = memory->size >= OWN_PAGES_BYTES;
  memory->host = has_own_pages ? os_pages_allocate(memory->size)
                               : os_aligned_allocate(memory->size, BLOCK_ALIGNMENT);
  return has_own_pages;
}

cl_int allocate_pinned(const ContextState *state, Allocation *memory) {
  cl_int status = CL_SUCCESS;
  size_t size = memory->size;
  cl_mem buffer = cl.clCreateBuffer(state->handle, CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  if (status != CL_SUCCESS) return status;
  uint8_t *host =
      cl.clEnqueueMapBuffer(state->spare_queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                            size, 0, NULL, NULL, &status);
  if (status == CL_SUCCESS) *memory = (Allocation){size, buffer, host, .is_pinned = true};
  else (void)cl.clReleaseMemObject(buffer);
  return status;
}

void allocation_free(const ContextState *state, Allocation memory) {
  if (memory.is_pinned) {
    (void)cl.clEnqueueUnmapMemObject(state->spare_queue, memory.buffer, memory.host, 0, NULL, NULL);
    (void)cl.clFinish(state->spare_queue);
  }
  if (memory.buffer) (void)cl.clReleaseMemObject(memory.buffer);
  if (memory.svm) cl.clSVMFree(state->handle, memory.svm);
  if (memory.is_pinned || !memory.host) return;
  if (memory.size >= OWN_PAGES_BYTES) os_pages_free(memory.host, memory.size);
  else os_aligned_free(memory.host);
}

bool is_quick_to_free(const ContextState *state, const Allocation *memory) {
  return memory->size <= QUICK_BYTES && !memory->is_pinned &&
         ((!memory->buffer && !memory->svm) || state->quirks & QUIRK_QUICK_RELEASE);
}
