// Maps memory into the host's address space, and ends the mapping.
#include "map.h"

#include <string.h>

#include "../bind/handles.h"
#include "../schedule/report.h"

static uint8_t *map_image(Map *map, cl_command_queue queue, const cl_event *after, cl_event *event,
                          cl_int *status) {
  const Memory *image = map->place.memory;
  Layout *layout = &map->layout;
  bool skips = image->image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY &&
               image->context->state.quirks & QUIRK_MAPS_FROM_FIRST_LAYER;
  size_t skipped_layers = skips ? map->place.origin[1] : 0;
  size_t origin[3] = {map->place.origin[0], map->place.origin[1] - skipped_layers,
                      map->place.origin[2]};
  size_t extent[3] = {map->extent[0], map->extent[1] + skipped_layers, map->extent[2]};
  cl_map_flags flags =
      skips && map->flags == CL_MAP_WRITE_INVALIDATE_REGION ? CL_MAP_WRITE : map->flags;
  uint8_t *data =
      cl.clEnqueueMapImage(queue, image->handle, CL_FALSE, flags, origin, extent,
                           &layout->row_pitch, &layout->slice_pitch, !!after, after, event, status);
  // Intel gives no pitch for an image of one row.
  if (!layout->row_pitch) layout->row_pitch = map->extent[0] * image->pixel_size;
  // The layers of a 1D array are its rows in a region, and slices to the driver.
  if (image->image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    if (layout->slice_pitch) layout->row_pitch = layout->slice_pitch;
    layout->slice_pitch = layout->row_pitch;
  } else if (map->extent[2] == 1) {
    layout->slice_pitch = layout->row_pitch * map->extent[1];
  }
  size_t box[3] = {map->extent[0] * image->pixel_size, map->extent[1], map->extent[2]};
  map->mapping->length = layout_end(*layout, box);
  map->mapping->skipped_bytes = skipped_layers * layout->row_pitch;
  return data ? data + map->mapping->skipped_bytes : NULL;
}

static void submit_map(Command *command, cl_command_queue queue, cl_event *event) {
  Map *map = (Map *)command;
  const Memory *memory = map->place.memory;
  size_t offset = map->place.layout.offset;
  size_t length = map->mapping->length = map->extent[0];
  cl_int status = CL_SUCCESS;
  const char *routine = "clEnqueueMapBuffer";
  uint8_t *data;
  const cl_event *after = mapping_order_begin(map->mapping);
  if (is_image(&map->place)) {
    routine = "clEnqueueMapImage";
    data = map_image(map, queue, after, event, &status);
  } else if (memory->svm) {
    routine = "clEnqueueSVMMap";
    data = memory->svm + offset;
    status = cl.clEnqueueSVMMap(queue, CL_FALSE, map->flags, data, length, !!after, after, event);
  } else {
    data = cl.clEnqueueMapBuffer(queue, memory->handle, CL_FALSE, map->flags, offset, length,
                                 !!after, after, event, &status);
  }
  mapping_order_end(map->mapping, status == CL_SUCCESS ? *event : NULL);
  if (command_check(command, status, routine)) map->mapping->data = data;
}

// { profile }, and after a success also { handle, byteLength, rowPitch, slicePitch }.
static napi_value map_result(Call *call, Task *task) {
  Map *map = (Map *)task;
  napi_value result = report_result(call, task);
  if (task->status || map->command.is_cancelled) return result;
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

Map *map_create(Call *call, Queue *queue, Place place, const size_t extent[3], size_t flags) {
  Mapping *mapping = mapping_create(call, place.memory, queue);
  Map *map = mapping ? command_create(call, sizeof *map, &queue->lane, submit_map) : NULL;
  if (!map) {
    object_release(mapping);
    return NULL;
  }
  map->command.task.dispose = dispose_map;
  map->command.may_block = !queue->device->shares_host_memory;
  map->command.amount =
      extent[0] * extent[1] * extent[2] * (place.memory ? pixel_size_at(&place) : 1);
  map->mapping = mapping;
  map->place = place;
  memcpy(map->extent, extent, sizeof map->extent);
  map->flags = (flags & FLAG_READS ? CL_MAP_READ : 0) | (flags & FLAG_WRITES ? CL_MAP_WRITE : 0);
  if (flags & FLAG_DISCARDS && supports(&queue->device->support, NEED_DISCARDING_MAP)) {
    map->flags = CL_MAP_WRITE_INVALIDATE_REGION;
  }
  return map;
}

static void ignore_failure(Command *command) { command->task.status = CL_SUCCESS; }

// The driver may have the map already. Later commands on that memory wait for its unmap, which
// would otherwise write old bytes over theirs.
static void unmap_unseen(Command *command) {
  Map *map = (Map *)command;
  if (command_has_ended(command) && !map->mapping->data) return;
  Memory *root = map->place.memory->root;
  Command *unmap = mapping_create_unmap(NULL, map->mapping);
  if (!unmap || !command_wait_for(NULL, unmap, command, false) ||
      (root->unmapping && !command_wait_for(NULL, unmap, root->unmapping, false))) {
    object_release(unmap);
    return;
  }
  unmap->conclude = ignore_failure;
  unmap->outlives_lane = true;
  command_schedule(unmap);
  object_release(root->unmapping);
  root->unmapping = unmap;
}

bool map_is_garbled(const Place *place, const size_t extent[3]) {
  const Memory *image = place->memory;
  if (!is_image(place) || !(image->context->state.quirks & QUIRK_PACKS_MAPPED_ROWS)) return false;
  return (extent[1] * extent[2] > 1 && extent[0] < image->extent[0]) ||
         (extent[2] > 1 && extent[1] < image->extent[1]);
}

Command *describe_map(Call *call, Packet *packet) {
  size_t extent[3];
  packet_sizes(call, packet, PACKET_EXTENT, extent);
  Place place = packet_place(call, packet, PACKET_TARGET);
  Map *map = map_create(call, packet->queue, place, extent, packet->flags);
  if (!map) return NULL;
  bool writes = packet->flags & FLAG_WRITES;
  if (use_place(call, &map->command, &map->place, extent, 1, writes)) {
    check_host_access(call, place.memory, packet->flags & FLAG_READS, writes);
  }
  if (is_empty(extent)) call_fail(call, FAILURE_RANGE, "Expected at least one byte to map");
  if (!call->failure && map_is_garbled(&map->place, extent)) {
    call_fail(call, FAILURE_UNSUPPORTED,
              "No support for mapping a region with gaps: this driver gives wrong pixels for it. "
              "Map whole rows and slices, or use read and write");
  }
  map->command.task.result = map_result;
  map->command.on_reject = unmap_unseen;
  return &map->command;
}

// The mapping's view is detached before this returns.
Command *describe_unmap(Call *call, Packet *packet) {
  Words handle = packet_field(packet, PACKET_SUBJECT);
  Mapping *mapping = next_object(call, &handle, &mapping_type, NULL);
  if (!mapping) return NULL;
  Command *command = mapping_create_unmap(call, mapping);
  if (!command || !mapping->open) {
    call_fail(call, FAILURE_TYPE, "The addon expected an open mapping");
  } else if (mapping->viewed && !(mapping->view && view_revoke(call, mapping->view))) {
    call_fail(call, FAILURE_TYPE,
              "The mapping's data was transferred or marked untransferable, so the memory stays "
              "mapped until that ArrayBuffer is collected");
  } else {
    mapping->open = false;
  }
  return command;
}
