// Maps memory into the host's address space, and ends the mapping.
#include "../bind/handles.h"
#include "../objects/host_memory.h"
#include "enqueue.h"
#include "methods.h"

typedef struct {
  Command command;
  Place place;
  size_t extent[3];
  cl_map_flags flags;
  Mapping *mapping;
  Layout layout;
} Map;

typedef struct {
  Command command;
  Mapping *mapping;
} Unmap;

static uint8_t *map_image(Map *map, cl_command_queue queue, cl_event *event, cl_int *status) {
  const Memory *image = map->place.memory;
  Layout *layout = &map->layout;
  uint8_t *data = cl.clEnqueueMapImage(queue, image->handle, CL_FALSE, map->flags,
                                       map->place.origin, map->extent, &layout->row_pitch,
                                       &layout->slice_pitch, 0, NULL, event, status);
  // The layers of a 1D array are its rows here, and slices to the driver.
  if (image->image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY && layout->slice_pitch) {
    layout->row_pitch = layout->slice_pitch;
  }
  if (map->extent[2] == 1) layout->slice_pitch = layout->row_pitch * map->extent[1];
  size_t box[3] = {map->extent[0] * image->pixel_size, map->extent[1], map->extent[2]};
  map->mapping->length = layout_end(*layout, box);
  return data;
}

static void submit_map(Command *command, cl_command_queue queue, cl_event *event) {
  Map *map = (Map *)command;
  const Memory *memory = map->place.memory;
  size_t offset = map->place.layout.offset;
  size_t length = map->mapping->length = map->extent[0];
  cl_int status = CL_SUCCESS;
  const char *routine = "clEnqueueMapBuffer";
  uint8_t *data;
  if (is_image(&map->place)) {
    routine = "clEnqueueMapImage";
    data = map_image(map, queue, event, &status);
  } else if (memory->svm) {
    routine = "clEnqueueSVMMap";
    data = memory->svm + offset;
    status = cl.clEnqueueSVMMap(queue, CL_FALSE, map->flags, data, length, 0, NULL, event);
  } else {
    data = cl.clEnqueueMapBuffer(queue, memory->handle, CL_FALSE, map->flags, offset, length, 0,
                                 NULL, event, &status);
  }
  if (command_check(command, status, routine)) map->mapping->data = data;
}

// { profile }, and after a success also { handle, byteLength, rowPitch, slicePitch }.
static napi_value map_result(Call *call, Task *task) {
  Map *map = (Map *)task;
  napi_value result = command_result(call, task);
  if (task->status) return result;
  map->mapping->open = true;
  record_set(call, result, "byteLength", make_number(call, (double)map->mapping->length));
  record_set(call, result, "rowPitch", make_number(call, (double)map->layout.row_pitch));
  record_set(call, result, "slicePitch", make_number(call, (double)map->layout.slice_pitch));
  record_set(call, result, "handle", handle_return(call, object_retain(map->mapping)));
  return result;
}

static void dispose_map(Task *task) {
  object_release(((Map *)task)->mapping);
  command_dispose(task);
}

// ([header..., reads, writes, discards, place..., extent × 3]): a task.
static napi_value map_memory(Call *call) {
  Words words = argument_words(call, 0);
  Map *map = enqueue_begin(call, &words, sizeof *map, submit_map);
  if (!map) return NULL;
  Command *command = &map->command;
  bool reads = next_size(call, &words);
  bool writes = next_size(call, &words);
  bool discards =
      next_size(call, &words) && supports(&queue_of(command)->device->support, NEED_DISCARDING_MAP);
  map->flags = (reads ? CL_MAP_READ : 0) | (writes ? CL_MAP_WRITE : 0);
  if (discards) map->flags = CL_MAP_WRITE_INVALIDATE_REGION;
  next_place(call, &words, command, &map->place);
  next_sizes(call, &words, map->extent);
  if (place_check(call, &map->place, map->extent, 1)) {
    check_host_access(call, map->place.memory, reads, writes);
  }
  if (is_empty(map->extent)) call_fail(call, FAILURE_RANGE, "Expected at least one byte to map");

  map->mapping = object_create(call, &mapping_type, sizeof(Mapping), map->place.memory);
  if (map->mapping) map->mapping->queue = object_retain(queue_of(command));
  command->task.result = map_result;
  command->task.dispose = dispose_map;
  return enqueue_end(call, command);
}

static void submit_unmap(Command *command, cl_command_queue queue, cl_event *event) {
  const char *routine;
  cl_int status = mapping_unmap(((Unmap *)command)->mapping, event, &routine);
  command_check(command, status, routine);
}

// ([header..., mapping]): a task. The mapping's view is detached before this returns.
static napi_value unmap_memory(Call *call) {
  Words words = argument_words(call, 0);
  Unmap *unmap = enqueue_begin(call, &words, sizeof *unmap, submit_unmap);
  if (!unmap) return NULL;
  Command *command = &unmap->command;
  // If it were left to the reaper, it could write the mapping back over newer data.
  command->unconditional = true;
  Mapping *mapping = unmap->mapping =
      command_use(call, command, next_object(call, &words, &mapping_type, NULL));
  if (mapping && (!mapping->open || mapping->queue != queue_of(command))) {
    call_fail(call, FAILURE_TYPE, "The addon expected an open mapping of this queue");
  } else if (mapping && mapping->viewed && !(mapping->view && view_revoke(call, mapping->view))) {
    call_fail(call, FAILURE_TYPE,
              "The mapping's data was transferred or marked untransferable, so the memory stays "
              "mapped until that ArrayBuffer is collected");
  } else if (mapping) {
    mapping->open = false;
  }
  return enqueue_end(call, command);
}

const Method map_methods[] = {{"map", map_memory}, {"unmap", unmap_memory}, {0}};
