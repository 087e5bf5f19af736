// The one way in for every command: reads a packet, has the command described, and schedules it.
#pragma once

#include "../objects/memory.h"
#include "../objects/queue.h"
#include "packet.h"

typedef struct {
  CommandType type;
  Queue *queue;
  size_t flags;
  // It waits for a command that was cancelled, or its signal was aborted already.
  bool is_cancelled;
  // It has no waits and no signal, and its queue is idle.
  bool is_due;
  const double *fields;
  Words arguments;
  Words memory;
  // An array to transfer, a pattern, or a launch's values.
  Bytes bytes;
} Packet;

// A reader that starts at one of the PACKET_ fields.
static inline Words packet_field(const Packet *packet, size_t field) {
  return (Words){packet->fields + field, packet->fields + PACKET_LISTS};
}

size_t packet_size(Call *call, const Packet *packet, size_t field);
void packet_sizes(Call *call, const Packet *packet, size_t field, size_t sizes[3]);

static inline Queue *queue_of(const Command *command) { return (Queue *)command->lane; }

static inline bool is_empty(const size_t extent[3]) {
  return !extent[0] || !extent[1] || !extent[2];
}

// Keeps the memory alive, and has the command wait until it is fit for use. Gives it back.
Memory *use_memory(Call *call, Command *command, Memory *memory, Access access);

// Each checks a packet and makes its command, which it gives also after a failure.
Command *describe_launch(Call *call, Packet *packet);
Command *describe_transfer(Call *call, Packet *packet);
Command *describe_copy(Call *call, Packet *packet);
Command *describe_fill(Call *call, Packet *packet);
Command *describe_map(Call *call, Packet *packet);
Command *describe_unmap(Call *call, Packet *packet);
Command *describe_handover(Call *call, Packet *packet);
Command *describe_marker(Call *call, Packet *packet);

// Internal commands that give all of new memory its first contents.
Command *create_clearing(Call *call, Queue *queue, Memory *memory);
Command *create_upload(Call *call, Queue *queue, Memory *memory);

extern const Method enqueue_methods[];
