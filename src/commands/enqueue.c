#include "enqueue.h"

#include "../bind/handles.h"
#include "../objects/mapping.h"
#include "../schedule/report.h"

static Command *(*const describers[COMMAND_TYPES])(Call *call, Packet *packet) = {
    [COMMAND_RUN] = describe_launch,          [COMMAND_READ] = describe_transfer,
    [COMMAND_WRITE] = describe_transfer,      [COMMAND_COPY] = describe_copy,
    [COMMAND_FILL] = describe_fill,           [COMMAND_MAP] = describe_map,
    [COMMAND_UNMAP] = describe_unmap,         [COMMAND_MIGRATE] = describe_handover,
    [COMMAND_ACQUIRE_GL] = describe_handover, [COMMAND_RELEASE_GL] = describe_handover,
    [COMMAND_MARKER] = describe_marker,       [COMMAND_BARRIER] = describe_marker,
    [COMMAND_SUGGEST] = describe_launch,
};

size_t packet_size(Call *call, const Packet *packet, size_t field) {
  Words words = packet_field(packet, field);
  return next_size(call, &words);
}

void packet_sizes(Call *call, const Packet *packet, size_t field, size_t sizes[3]) {
  Words words = packet_field(packet, field);
  next_sizes(call, &words, sizes);
}

static Command *schedule_preparation(Call *call, Queue *queue, Memory *root) {
  Command *command =
      (root->initial_data.block ? create_upload : create_clearing)(call, queue, root);
  if (!command) return NULL;
  command->is_preparation = command->stays_on_device = command->outlives_lane = true;
  command_schedule(command);
  return command;
}

// One that has failed is tried again.
static void wait_for_preparation(Call *call, Command *command, Memory *root) {
  if (!root->preparation || command_has_ended(root->preparation)) {
    root->needs_preparing = !root->preparation || root->preparation->has_failed;
    object_release(root->preparation);
    root->preparation =
        root->needs_preparing ? schedule_preparation(call, queue_of(command), root) : NULL;
  }
  if (root->preparation) command_wait_for(call, command, root->preparation, false);
}

Memory *use_memory(Call *call, Command *command, Memory *memory, Access access) {
  if (!memory || !command_use(call, command, memory, access)) return NULL;
  Memory *root = memory->root;
  if (root->needs_preparing) wait_for_preparation(call, command, root);
  if (root->unmapping && command_has_ended(root->unmapping)) {
    object_release(root->unmapping);
    root->unmapping = NULL;
  }
  if (root->unmapping) command_wait_for(call, command, root->unmapping, false);
  return memory;
}

static Words cut_list(Call *call, Words *lists, size_t length) {
  if (length > (size_t)(lists->end - lists->next)) {
    call_fail(call, FAILURE_TYPE, "The addon expected a longer packet");
    length = 0;
  }
  Words list = {lists->next, lists->next + length};
  lists->next = list.end;
  return list;
}

// A mapping can be ended after its queue's release.
static Queue *read_queue(Call *call, const Packet *packet) {
  bool unmaps = packet->type == COMMAND_UNMAP;
  Words handle = packet_field(packet, unmaps ? PACKET_SUBJECT : PACKET_QUEUE);
  void *object = next_object(call, &handle, unmaps ? &mapping_type : &queue_type, NULL);
  Queue *queue = object && unmaps ? ((Mapping *)object)->queue : object;
  if (queue && queue->on_device) {
    return call_fail(call, FAILURE_TYPE, "Only kernels can use a device-side queue");
  }
  return queue;
}

// Gives the list of waits. Each is checked here, since describing an unmap cannot be undone.
static Words read_packet(Call *call, Packet *packet) {
  Words lists = argument_words(call, 0);
  packet->bytes = argument_bytes(call, 1);
  packet->fields = cut_list(call, &lists, PACKET_LISTS).next;
  if (call->failure) return lists;
  packet->type = (CommandType)(packet_size(call, packet, PACKET_TYPE) % COMMAND_TYPES);
  packet->flags = packet_size(call, packet, PACKET_FLAGS);
  packet->arguments = cut_list(call, &lists, 2 * packet_size(call, packet, PACKET_ARGUMENT_COUNT));
  packet->memory = cut_list(call, &lists, packet_size(call, packet, PACKET_MEMORY_COUNT));
  packet->queue = read_queue(call, packet);
  Words waits = cut_list(call, &lists, packet_size(call, packet, PACKET_WAIT_COUNT));
  for (Words words = waits; packet->queue && has_more(call, &words);) {
    packet->is_cancelled |= *words.next == ENDED_CANCELLED;
    if (*words.next == ENDED_CANCELLED || *words.next == ENDED_FAILED) words.next++;
    else next_object(call, &words, &command_type, &packet->queue->context->state);
  }
  return waits;
}

static void add_waits(Call *call, Command *command, Words waits) {
  while (has_more(call, &waits)) {
    size_t word = next_size(call, &waits);
    if (word == ENDED_FAILED) command->wait_status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    else if (word != ENDED_CANCELLED)
      command_wait_for(call, command, handle_get(call, word, &command_type), true);
  }
  if (command->lane->out_of_order) report_add_queue_waits(call, command);
}

// (packet, bytes): a task.
static napi_value enqueue(Call *call) {
  Packet packet = {0};
  Words waits = read_packet(call, &packet);
  if (!packet.queue || !lane_start(call, &packet.queue->lane)) return NULL;
  packet.is_due = waits.next == waits.end && !(packet.flags & (FLAG_HAS_SIGNAL | FLAG_ABORTED)) &&
                  list_is_empty(&packet.queue->lane.unreported);
  Command *command = describers[packet.type](call, &packet);
  if (!command) return NULL;
  command->is_ordered = !packet.queue->lane.out_of_order;
  command->is_cancellable = packet.flags & FLAG_HAS_SIGNAL;
  command->is_unobserved = packet.flags & FLAG_UNOBSERVED;
  bool is_aborted = packet.flags & FLAG_ABORTED;
  if (is_aborted) command->is_barrier = command->follows_all = false;
  else add_waits(call, command, waits);
  if (is_aborted || packet.is_cancelled) {
    // A wait that nothing meets holds it until JS cancels it.
    command->unmet_count = 1;
    command->wait_status = CL_SUCCESS;
  }
  uint64_t handle = command->task.handle = handle_open(call, command);
  if (handle && command->on_enqueue) command->on_enqueue(call, command);
  if (handle) command_schedule(command);
  else task_close(call->env, &command->task.object);
  object_release(command);
  return make_number(call, (double)handle);
}

const Method enqueue_methods[] = {{"enqueue", enqueue}, {0}};
