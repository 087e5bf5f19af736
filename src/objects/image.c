#include <stdlib.h>

#include "../bind/handles.h"
#include "../memory/copy.h"
#include "memory.h"
#include "methods.h"

// For each type, the device's limit on each axis; 0 where the extent must be 1.
static const struct {
  cl_mem_object_type type;
  cl_uint limits[3];
} shapes[] = {
    {CL_MEM_OBJECT_IMAGE1D, {CL_DEVICE_IMAGE2D_MAX_WIDTH}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
    {CL_MEM_OBJECT_IMAGE2D, {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY,
     {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
    {CL_MEM_OBJECT_IMAGE3D,
     {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}},
};

// 0 for formats whose size is not known here.
static size_t pixel_size_of(cl_image_format format) {
  // From CL_R and from CL_SNORM_INT8, in the order of their codes. Negative sizes are whole pixels.
  static const int channels[] = {1, 1, 2, 2, 0, 4, 4, 4, 1, 1, 0, 0, 0, 1, 0, 0, 0, 4, 4, 4};
  static const int sizes[] = {1, 2, 1, 2, -2, -2, -4, 1, 2, 4, 1, 2, 4, 2, 4, 0, -4};
  size_t order = (size_t)format.image_channel_order - CL_R;
  size_t type = (size_t)format.image_channel_data_type - CL_SNORM_INT8;
  if (order >= sizeof channels / sizeof *channels || type >= sizeof sizes / sizeof *sizes) return 0;
  return (size_t)(sizes[type] < 0 ? -sizes[type] : sizes[type] * channels[order]);
}

static bool is_in_version_1_1(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE3D;
}

// Gives the limits of an image type that the context's devices have.
static const cl_uint *require_type(Call *call, const Context *context, cl_mem_object_type type) {
  if (call->failure || !call_require(call, &context->support, NEED_clGetSupportedImageFormats)) {
    return NULL;
  }
  if (!is_in_version_1_1(type) && !call_require(call, &context->support, NEED_clCreateImage)) {
    return NULL;
  }
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    if (shapes[i].type == type) return shapes[i].limits;
  }
  return call_fail(call, FAILURE_TYPE, "The addon expected an image type");
}

// The formats that the driver lists and whose size is known. The caller frees them.
static cl_image_format *list_formats(Call *call, const Context *context, cl_mem_flags flags,
                                     cl_mem_object_type type, size_t *count) {
  const char *routine = "clGetSupportedImageFormats";
  flags &= CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
  cl_uint listed = 0;
  *count = 0;
  if (call->failure) return NULL;
  call_driver(call,
              cl.clGetSupportedImageFormats(context->state.handle, flags, type, 0, NULL, &listed),
              routine);
  cl_image_format *formats = call_allocate(call, listed, sizeof *formats);
  if (!formats || !listed) return formats;
  call_driver(
      call,
      cl.clGetSupportedImageFormats(context->state.handle, flags, type, listed, formats, NULL),
      routine);
  for (size_t i = 0; i < listed; i++) {
    if (pixel_size_of(formats[i])) formats[(*count)++] = formats[i];
  }
  return formats;
}

// ([context, flags, image type]): pairs of 32-bit channel order and channel type.
static napi_value image_formats(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  cl_mem_flags flags = next_memory_flags(call, &words, context);
  cl_mem_object_type type = (cl_mem_object_type)next_size(call, &words);
  if (!require_type(call, context, type)) return NULL;
  size_t count;
  cl_image_format *formats = list_formats(call, context, flags, type, &count);
  napi_value bytes = call->failure ? NULL : make_bytes(call, formats, count * sizeof *formats);
  free(formats);
  return bytes;
}

static void check_format(Call *call, const Memory *image, cl_image_format format) {
  size_t count;
  cl_image_format *formats =
      list_formats(call, image->context, image->flags, image->image_type, &count);
  bool listed = false;
  for (size_t i = 0; i < count; i++) {
    listed |= formats[i].image_channel_order == format.image_channel_order &&
              formats[i].image_channel_data_type == format.image_channel_data_type;
  }
  free(formats);
  if (!listed) call_driver(call, CL_IMAGE_FORMAT_NOT_SUPPORTED, "clCreateImage");
}

static void check_extent(Call *call, const Memory *image, const cl_uint limits[3]) {
  static const char *const axes[] = {"width", "height", "depth"};
  const DeviceList *devices = &image->context->devices;
  for (size_t axis = 0; axis < 3; axis++) {
    for (size_t i = 0; i < devices->count; i++) {
      size_t limit = limits[axis] ? query_number(devices->handles[i], limits[axis]) : 1;
      if (image->extent[axis] >= 1 && image->extent[axis] <= limit) continue;
      call_fail(call, FAILURE_RANGE, "Expected an image %s from 1 to %zu but received %zu",
                limits[axis] == CL_DEVICE_IMAGE_MAX_ARRAY_SIZE ? "layer count" : axes[axis], limit,
                image->extent[axis]);
    }
  }
}

static void allocate_image(Call *call, Memory *image, cl_image_format format,
                           const cl_mem_properties *properties, size_t row_pitch,
                           const uint8_t *data) {
  const Context *context = image->context;
  const size_t *extent = image->extent;
  Memory *base = image->root == image ? NULL : (Memory *)image->object.parent;
  cl_image_desc shape = {.image_type = image->image_type,
                         .image_width = extent[0],
                         .image_height = extent[1],
                         .image_depth = extent[2],
                         .image_row_pitch = row_pitch};
  shape.buffer = base ? base->handle : NULL;
  if (shape.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    shape.image_array_size = extent[1];
    shape.image_height = 1;
  } else if (shape.image_type == CL_MEM_OBJECT_IMAGE2D_ARRAY) {
    shape.image_array_size = extent[2];
    shape.image_depth = 1;
  }

  Need need =
      shape.image_type == CL_MEM_OBJECT_IMAGE2D ? NEED_clCreateImage2D : NEED_clCreateImage3D;
  if (supports(&context->support, NEED_clCreateImage)) need = NEED_clCreateImage;
  if (properties) need = NEED_clCreateImageWithProperties;
  if (!call_require(call, &context->support, need)) return;
  cl_context owner = context->state.handle;
  cl_mem_flags flags = memory_driver_flags(image) | (data ? CL_MEM_COPY_HOST_PTR : 0);
  void *pixels = (void *)data;
  cl_int status = CL_SUCCESS;
  driver_enter(image->object.context_state);
  if (need == NEED_clCreateImageWithProperties) {
    image->handle =
        cl.clCreateImageWithProperties(owner, properties, flags, &format, &shape, pixels, &status);
  } else if (need == NEED_clCreateImage) {
    image->handle = cl.clCreateImage(owner, flags, &format, &shape, pixels, &status);
  } else if (need == NEED_clCreateImage2D) {
    image->handle =
        cl.clCreateImage2D(owner, flags, &format, extent[0], extent[1], 0, pixels, &status);
  } else {
    image->handle = cl.clCreateImage3D(owner, flags, &format, extent[0], extent[1], extent[2], 0, 0,
                                       pixels, &status);
  }
  driver_leave(image->object.context_state);
  call_driver(call, status, need_name(need));
}

// Reads the pitches of the pixels that the image starts from, and checks that `size` bytes hold
// them.
static Layout next_source_layout(Call *call, Words *words, const size_t box[3], size_t size,
                                 const char *source) {
  Layout layout = {0};
  layout.row_pitch = next_size(call, words);
  layout.slice_pitch = next_size(call, words);
  if (source) layout_check(call, &layout, box, size, source);
  return layout;
}

static void check_backing(Call *call, const Memory *image, const Memory *base) {
  bool flat = image->image_type == CL_MEM_OBJECT_IMAGE2D;
  bool wants_buffer = image->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
  if (base ? base->kind != MEMORY_BUFFER || !(flat || wants_buffer) : wants_buffer) {
    call_fail(call, FAILURE_TYPE, "Only a 1D or 2D image can be backed by a Buffer");
  }
  if (base && flat) call_require(call, &image->context->support, NEED_IMAGE_2D_FROM_BUFFER);
}

static void refuse_faulty_shape(Call *call, cl_mem_object_type type, unsigned quirks) {
  bool is_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  if (is_array ? quirks & QUIRK_NO_IMAGE_ARRAYS
               : type == CL_MEM_OBJECT_IMAGE1D_BUFFER && quirks & QUIRK_NO_BUFFER_IMAGES) {
    call_fail(call, FAILURE_UNSUPPORTED,
              "No support for %s: this driver gives wrong pixels for them",
              is_array ? "image arrays" : "1D images over a buffer");
  }
}

// A driver's own copy of a large array would hold the JS thread several times as long as ours, and
// drivers read whole pitches, also past the last row.
static bool can_give_to_driver(const Memory *image, Layout layout, const size_t box[3]) {
  enum { LARGE_ARRAY_BYTES = 8 << 20 };
  return image->size <= LARGE_ARRAY_BYTES && layout_is_packed(layout, box) &&
         !(image->context->state.quirks & QUIRK_BLOCKING_INITIAL_DATA);
}

// ([context, flags, image type, order, channel type, extent × 3, buffer or 0, has data, row pitch,
//   slice pitch, count, properties...], data): a handle.
static napi_value create_image(Call *call) {
  Words words = argument_words(call, 0);
  Bytes data = argument_bytes(call, 1);
  Context *context = next_context(call, &words);
  cl_mem_flags flags = next_memory_flags(call, &words, context);
  cl_mem_object_type type = (cl_mem_object_type)next_size(call, &words);
  cl_image_format format;
  format.image_channel_order = (cl_channel_order)next_size(call, &words);
  format.image_channel_data_type = (cl_channel_type)next_size(call, &words);
  size_t extent[3];
  next_sizes(call, &words, extent);
  const cl_uint *limits = require_type(call, context, type);
  if (!limits) return NULL;
  Memory *base = next_optional_object(call, &words, &memory_type, &context->state);
  bool has_data = next_size(call, &words) && !base;
  Memory *image = memory_create(call, context, MEMORY_IMAGE, base);
  if (!image) return NULL;

  image->flags = flags;
  image->image_type = type;
  image->pixel_size = pixel_size_of(format);
  for (int i = 0; i < 3; i++) image->extent[i] = extent[i];
  check_backing(call, image, base);
  refuse_faulty_shape(call, type, context->state.quirks);
  check_extent(call, image, limits);
  check_format(call, image, format);
  size_t box[3] = {extent[0] * image->pixel_size, extent[1], extent[2]};
  image->size = layout_end(layout_packed(box), box);
  memory_check_size(call, context, image->size);
  image->needs_preparing = !base && !has_data;

  const char *source = has_data ? "array" : NULL;
  Layout layout = next_source_layout(call, &words, box, base ? base->size : data.length,
                                     base ? "Buffer" : source);
  bool driver_copies = has_data && can_give_to_driver(image, layout, box);
  if (has_data && !driver_copies) memory_stage_initial_data(call, image, data.data, layout, box);
  cl_mem_properties *properties = next_memory_properties(call, &words);
  size_t row_pitch = base && type == CL_MEM_OBJECT_IMAGE2D ? layout.row_pitch : 0;
  allocate_image(call, image, format, properties, row_pitch, driver_copies ? data.data : NULL);
  free(properties);
  return base ? handle_return(call, image) : memory_return(call, image);
}

static size_t image_number(Call *call, const Memory *image, cl_uint code) {
  size_t number = 0;
  call_driver(call, cl.clGetImageInfo(image->handle, code, sizeof number, &number, NULL),
              "clGetImageInfo");
  return number;
}

void image_describe(Call *call, Memory *image) {
  cl_mem_object_type type = 0;
  call_driver(call, cl.clGetMemObjectInfo(image->handle, CL_MEM_TYPE, sizeof type, &type, NULL),
              "clGetMemObjectInfo");
  cl_uint codes[3] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH};
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) codes[1] = CL_IMAGE_ARRAY_SIZE;
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) codes[2] = CL_IMAGE_ARRAY_SIZE;
  image->image_type = type;
  image->size = image->pixel_size = image_number(call, image, CL_IMAGE_ELEMENT_SIZE);
  for (int axis = 0; axis < 3; axis++) {
    size_t length = image_number(call, image, codes[axis]);
    image->extent[axis] = length ? length : 1;
    image->size *= image->extent[axis];
  }
}

// (image): { type, extent, pixelSize }
static napi_value image_shape(Call *call) {
  Memory *image = argument_object(call, 0, &memory_type);
  if (!image) return NULL;
  napi_value extent = make_list(call);
  for (size_t i = 0; i < 3; i++)
    list_set(call, extent, i, make_number(call, (double)image->extent[i]));
  napi_value record = make_record(call);
  record_set(call, record, "type", make_number(call, image->image_type));
  record_set(call, record, "extent", extent);
  record_set(call, record, "pixelSize", make_number(call, (double)image->pixel_size));
  return record;
}

const Method image_methods[] = {{"imageFormats", image_formats},
                                {"createImage", create_image},
                                {"imageShape", image_shape},
                                {0}};
