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
  // Owns `svm`, or a plain buffer's `handle`. It may be larger than `size`.
  Block *block;
  // Of a root: the host memory that the driver uses in place, if any. It is that of `host_array`
  // or of `block`.
  uint8_t *host_storage;
  Object *host_array;
  // Of a root: its `Range.storage`, and where in that it starts.
  uint64_t storage;
  size_t storage_offset;
  bool from_gl;
  // It is among the context's `live_bytes`.
  bool is_counted;

  // An internal command clears new memory, or uploads `initial_data`, ahead of its first use.
  // Another ends a mapping that JS will never get. Only the JS thread uses these three.
  bool needs_preparing;
  Command *preparation;
  Command *unmapping;
  // A copy of the array that it was created from, kept until it is uploaded.
  Staged initial_data;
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
// As `handle_return`, for new memory that owns its storage, and so is counted.
napi_value memory_return(Call *call, Memory *memory);
// Gives it a block, and says whether that is a new one for which the caller must allocate memory.
bool memory_take_block(Call *call, Memory *memory, cl_mem_flags flags, bool for_reuse);
// Keeps a box of a JS array, to be uploaded ahead of the first use.
void memory_stage_initial_data(Call *call, Memory *memory, const uint8_t *array, Layout layout,
                               const size_t box[3]);
// What the driver is told. A limit on the host's access would forbid an upload, and the addon
// checks it for every other transfer.
cl_mem_flags memory_driver_flags(const Memory *memory);
// The bytes of a buffer, if the device works in them so that the host can copy them. Otherwise
// NULL.
uint8_t *memory_bytes_in_place(const Memory *memory);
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
