// The addon's state for one JS thread: the main thread or a worker.
#pragma once

#include "handles.h"
#include "inbox.h"

enum { READ_LISTS = 256 };

struct Environment {
  HandleTable handles;
  Inbox *inbox;
  // A hash table of the reads that have yet to fill their arrays. See commands/transfer.c.
  Link reads[READ_LISTS];
  // lib/backend/errors.js's `createError`.
  napi_ref create_error;
  // lib/backend/move-buffer.js's `moveBuffer`.
  napi_ref move_buffer;
  // ArrayBuffer.prototype.transfer, where Node has it.
  napi_ref transfer;
  // Set as the main thread exits.
  bool outlives_workers;
};
