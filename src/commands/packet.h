// The layout of a packet: the numbers by which JS describes one command. scripts/constants.js
// gives these names to JS.
#pragma once

typedef enum {
  COMMAND_RUN,
  COMMAND_READ,
  COMMAND_WRITE,
  COMMAND_COPY,
  COMMAND_FILL,
  COMMAND_MAP,
  COMMAND_UNMAP,
  COMMAND_MIGRATE,
  COMMAND_ACQUIRE_GL,
  COMMAND_RELEASE_GL,
  COMMAND_MARKER,
  COMMAND_BARRIER,
  COMMAND_SUGGEST,
  COMMAND_TYPES,
} CommandType;

// Part of a buffer, an image or an array.
enum {
  // A handle. For an array, that of the host array or SVM that it lies in, or 0.
  PLACE_MEMORY,
  // Three numbers, in pixels. For linear memory only the first counts, and is in bytes.
  PLACE_ORIGIN,
  PLACE_ROW_PITCH = PLACE_ORIGIN + 3,
  PLACE_SLICE_PITCH,
  PLACE_WORDS,
};

// Each command reads the fields that it has a use for.
enum {
  PACKET_TYPE,
  PACKET_QUEUE,
  PACKET_FLAGS,
  // The kernel of a launch, or the mapping of an unmap.
  PACKET_SUBJECT,
  PACKET_DIMENSIONS,
  // Three numbers each. A launch's extent is its global size, and a local size may be all 0.
  PACKET_EXTENT,
  PACKET_LOCAL = PACKET_EXTENT + 3,
  PACKET_OFFSET = PACKET_LOCAL + 3,
  PACKET_SOURCE = PACKET_OFFSET + 3,
  PACKET_TARGET = PACKET_SOURCE + PLACE_WORDS,
  // How many of the bytes that come with the packet are a launch's values, or a pattern.
  PACKET_VALUE_BYTES = PACKET_TARGET + PLACE_WORDS,
  // The lengths of three lists, which follow in this order from PACKET_LISTS.
  PACKET_ARGUMENT_COUNT, // each is an ArgumentKind, and then a size or a handle
  PACKET_MEMORY_COUNT,   // handles: what is handed over, or a launch's `svmPointers`
  PACKET_WAIT_COUNT,     // handles of commands, or the values below
  PACKET_LISTS,
};

// In place of a command that has ended so, and whose handle has closed.
enum { ENDED_FAILED, ENDED_CANCELLED };

enum {
  FLAG_HAS_SIGNAL = 1 << 0,
  FLAG_UNOBSERVED = 1 << 1,
  // Of a marker or barrier that was given nothing to wait for.
  FLAG_FOLLOWS_ALL = 1 << 2,
  // Of a map.
  FLAG_READS = 1 << 3,
  FLAG_WRITES = 1 << 4,
  // Of a map or a migration.
  FLAG_DISCARDS = 1 << 5,
  FLAG_TO_HOST = 1 << 6,
  // Its signal is aborted already.
  FLAG_ABORTED = 1 << 7,
  // Of a read: nothing has touched its array yet.
  FLAG_NEW_ARRAY = 1 << 8,
};
