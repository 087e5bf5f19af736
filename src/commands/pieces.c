// A transfer that holds its queue while the JS thread copies its array piece by piece. Each piece
// is an internal command or a step of its own, so the event loop turns in between.
#include <string.h>

#include "map.h"
#include "transfer.h"

// Enough for the device to move one piece while the host copies the next.
enum { PIECES_IN_FLIGHT = 3 };

static Transfer *whole_of(const Task *part) { return (Transfer *)((const Command *)part)->whole; }

static void note_status(Transfer *whole, cl_int status, const char *routine) {
  if (whole->progress.status != CL_SUCCESS) return;
  whole->progress.status = status;
  whole->progress.routine = routine;
}

// The whole is timed from the start of its first part to the end of its last.
static void note_end(Transfer *whole, const Command *part) {
  Command *command = &whole->command;
  note_status(whole, part->task.status, part->task.routine);
  if (!part->has_times) return;
  if (!command->has_times) memcpy(command->times, part->times, sizeof command->times);
  command->times[PROFILE_TIMES - 1] = part->times[PROFILE_TIMES - 1];
  command->has_times = true;
}

// Empty if the transfer should go no further.
static Bytes array_to_copy(Call *call, Transfer *whole) {
  if (whole->progress.status != CL_SUCCESS || whole->command.is_cancelled) return (Bytes){0};
  Bytes array = transfer_array(call, whole);
  if (!array.data) note_status(whole, STATUS_ARRAY_GONE, NULL);
  return array;
}

static void resume(Transfer *whole) {
  command_resume(&whole->command, whole->progress.status, whole->progress.routine);
}

static Layout shifted(Layout layout, size_t bytes, const size_t position[3]) {
  layout.offset += bytes + position[1] * layout.row_pitch + position[2] * layout.slice_pitch;
  return layout;
}

// Gives the largest box that fits a piece, and moves the position past it.
static void take_extent(Transfer *whole, size_t extent[3]) {
  size_t *position = whole->progress.position;
  size_t room = PIECE_BYTES / pixel_size_at(&whole->place);
  for (int axis = 0; axis < 3; axis++) {
    size_t left = whole->extent[axis] - position[axis];
    extent[axis] = room < left ? (room ? room : 1) : left;
    room /= whole->extent[axis];
  }
  for (int axis = 0; axis < 3; axis++) {
    position[axis] += extent[axis];
    if (axis == 2 || position[axis] < whole->extent[axis]) return;
    position[axis] = 0;
  }
}

static size_t deliver_piece(Call *call, Task *task);

static Transfer *create_piece(Transfer *whole) {
  size_t position[3];
  size_t extent[3];
  memcpy(position, whole->progress.position, sizeof position);
  take_extent(whole, extent);
  Place place = whole->place;
  place.layout = shifted(place.layout, position[0], position);
  for (int axis = 0; axis < 3; axis++) place.origin[axis] += position[axis];
  Transfer *piece = transfer_create(NULL, queue_of(&whole->command), whole->writes, place, extent);
  if (!piece) return NULL;
  piece->in_array = shifted(whole->in_array, position[0] * pixel_size_at(&place), position);
  piece->command.whole = object_retain(whole);
  piece->command.task.deliver = deliver_piece;
  command_use(NULL, &piece->command, place.memory, (Access){0});
  return piece;
}

static size_t start_pieces(Call *call, Transfer *whole) {
  Progress *progress = &whole->progress;
  Bytes array = array_to_copy(call, whole);
  size_t copied = 0;
  while (array.data && progress->position[2] < whole->extent[2] && !progress->status &&
         progress->in_flight < PIECES_IN_FLIGHT) {
    Transfer *piece = create_piece(whole);
    if (piece && (!whole->writes || transfer_stage(piece, array))) {
      if (whole->writes) copied += piece->size;
      progress->in_flight++;
      command_schedule(&piece->command);
    } else {
      note_status(whole, CL_OUT_OF_HOST_MEMORY, "malloc");
    }
    object_release(piece);
  }
  // Also after a failure, nothing of it may still run once the caller has heard.
  if (progress->in_flight == 0) resume(whole);
  return copied;
}

static size_t deliver_piece(Call *call, Task *task) {
  Transfer *piece = (Transfer *)task;
  Transfer *whole = whole_of(task);
  whole->progress.in_flight--;
  note_end(whole, &piece->command);
  Bytes array = piece->writes ? (Bytes){0} : array_to_copy(call, whole);
  size_t copied = array.data ? transfer_unstage(piece, array) : 0;
  return copied + start_pieces(call, whole);
}

// Takes the reference to `part`, which may be NULL.
static void start_part(Transfer *whole, Command *part, JsStep deliver) {
  if (part) {
    part->whole = object_retain(whole);
    part->task.deliver = deliver;
    command_schedule(part);
  } else {
    note_status(whole, CL_OUT_OF_HOST_MEMORY, "malloc");
    resume(whole);
  }
  object_release(part);
}

static size_t deliver_unmap(Call *call, Task *task) {
  Transfer *whole = whole_of(task);
  note_end(whole, (Command *)task);
  resume(whole);
  return 0;
}

static size_t copy_piece(Call *call, Task *task) {
  Transfer *whole = (Transfer *)task;
  Progress *progress = &whole->progress;
  Bytes array = array_to_copy(call, whole);
  size_t box[3] = {0};
  if (array.data) {
    size_t pixel_size = pixel_size_at(&whole->place);
    size_t across = progress->position[0] * pixel_size;
    Layout in_array = shifted(whole->in_array, across, progress->position);
    Layout on_device = shifted(progress->layout, across, progress->position);
    take_extent(whole, box);
    box[0] *= pixel_size;
    transfer_copy(whole, array, in_array, progress->bytes, on_device, box);
  }
  if (array.data && progress->position[2] < whole->extent[2]) {
    inbox_post(object_retain(task), copy_piece);
  } else if (progress->mapping) {
    start_part(whole, mapping_create_unmap(NULL, progress->mapping), deliver_unmap);
    object_release(progress->mapping);
    progress->mapping = NULL;
  } else {
    resume(whole);
  }
  return box[0] * box[1] * box[2];
}

static size_t deliver_map(Call *call, Task *task) {
  const Map *map = (Map *)task;
  Transfer *whole = whole_of(task);
  note_end(whole, &map->command);
  whole->progress.mapping = object_retain(map->mapping);
  whole->progress.bytes = map->mapping->data;
  whole->progress.layout = map->layout;
  return copy_piece(call, &whole->command.task);
}

// Where the device shares the host's memory, a mapping saves one of the two copies.
static bool is_worth_mapping(const Transfer *whole) {
  const Memory *memory = whole->place.memory;
  bool has_no_gaps =
      is_image(&whole->place) ? memory == memory->root : whole->size == whole->extent[0];
  return has_no_gaps && whole->size > PIECE_BYTES && !whole->command.is_cancelled &&
         queue_of(&whole->command)->device->shares_host_memory &&
         !map_is_garbled(&whole->place, whole->extent);
}

size_t transfer_in_pieces(Call *call, Task *task) {
  Transfer *whole = (Transfer *)task;
  if (whole->direct) {
    whole->progress.bytes = whole->direct;
    whole->progress.layout = whole->place.layout;
    return copy_piece(call, task);
  }
  if (!is_worth_mapping(whole)) return start_pieces(call, whole);
  size_t flags = whole->writes ? FLAG_WRITES | FLAG_DISCARDS : FLAG_READS;
  Map *map = map_create(NULL, queue_of(&whole->command), whole->place, whole->extent, flags);
  start_part(whole, (Command *)map, deliver_map);
  return 0;
}
