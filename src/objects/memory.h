// What buffers, shared virtual memory, images and pipes have in common.
#pragma once

#include "../memory/copy.h"
#include "../schedule/command.h"
#include "context.h"

typedef enum { MEMORY_BUFFER, MEMORY_SVM, MEMORY_IMAGE, MEMORY_PIPE } MemoryKind;

typedef enum { CONTENT_UNDEFINED, CONTENT_ZERO, CONTENT_COPY, CONTENT_HOST_ARRAY } Content;
typedef enum { GL_SOURCE_BUFFER, GL_SOURCE_TEXTURE, GL_SOURCE_RENDERBUFFER } GlSource;

typedef struct Memory Memory;

struct Memory {
  // Its parent is the context, or the buffer whose storage it shares.
  Object object;
  Context *context;
  MemoryKind kind;
  // For SVM, a buffer over the same bytes, made when a command needs one.
  cl_mem handle;
  uint8_t *svm;
  size_t size;
  cl_mem_flags flags;
  // The owner of the storage, which may be this object, and where in it this one starts.
  Memory *root;
  size_t root_offset;
  // Of a root: the host memory that the driver uses in place, if any. It is that of `host_array`,
  // or else this object's own.
  uint8_t *host_storage;
  Object *host_array;
  // Of a root: its `Range.storage`, and where in that it starts.
  uint64_t storage;
  size_t storage_offset;
  bool from_gl;

  // An internal command clears new memory, or uploads `host_copy`, ahead of its first use. Another
  // ends a mapping that JS will never get. Only the JS thread uses these three.
  bool needs_preparing;
  Command *preparation;
  Command *unmapping;
  // Of the array that it was created from, kept until it is uploaded.
  uint8_t *host_copy;
  // Of a root. See `mapping_order_begin`.
  cl_event last_map;

  cl_mem_object_type image_type;
  // In pixels. Layers take the first axis that the image does not use.
  size_t extent[3];
  size_t pixel_size;
};

extern const Type memory_type;

// `base` is the buffer whose storage it shares, or NULL.
Memory *memory_create(Call *call, Context *context, MemoryKind kind, Memory *base);
// For memory that owns its storage.
void memory_set_size(Memory *memory, size_t size);
// What the driver gets as it creates memory.
typedef struct {
  cl_mem_flags flags;
  void *host;
  // Optional, for the caller to free afterwards.
  void *temporary;
} InitialData;
// For memory whose size and flags are set, and which starts as a box of a JS array.
InitialData memory_initial_data(Call *call, Memory *memory, const uint8_t *array, Layout layout,
                                const size_t box[3]);
// For a buffer whose size and flags are set, and whose bytes come later.
InitialData memory_no_initial_data(Call *call, Memory *memory);
void memory_free_host_copy(Memory *memory);
// To all of its bytes.
Access memory_access(const Memory *memory, bool writes);
Memory *next_memory(Call *call, Words *words, const Context *context);
const char *memory_name(const Memory *memory);
// Access flags only, refused where the devices do not know them.
cl_mem_flags next_memory_flags(Call *call, Words *words, const Context *context);
// A zero-terminated list for the caller to free, or NULL if it is empty.
cl_mem_properties *next_memory_properties(Call *call, Words *words);
bool memory_check_size(Call *call, const Context *context, size_t size);
// Makes sure that SVM has its `handle`.
bool memory_need_handle(Call *call, Memory *memory);
// Fills in an image's type, extent and pixel size from the driver.
void image_describe(Call *call, Memory *image);
