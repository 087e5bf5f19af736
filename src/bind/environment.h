// The addon's state for one JS thread: the main thread or a worker.
#pragma once

#include "handles.h"
#include "inbox.h"
#include "ranges.h"

struct Environment {
  HandleTable handles;
  Inbox *inbox;
  // The parts of arrays that reads have yet to fill. See commands/transfer.c.
  Ranges to_be_filled;
  // lib/backend/errors.js's `createError`.
  napi_ref create_error;
  // lib/backend/move-buffer.js's `moveBuffer`.
  napi_ref move_buffer;
  // ArrayBuffer.prototype.transfer, where Node has it.
  napi_ref transfer;
  // The runtime is not Node, and may call a finalizer at any time on any thread.
  bool finalizes_anywhere;
  // Set as the main thread exits.
  bool outlives_workers;
};
