// ArrayBuffers over memory that the addon or the driver owns. The memory stays until V8 says that
// nothing can reach it, wherever the buffer has been transferred to.
#pragma once

#include "../bind/object.h"

typedef struct View View;

// Gives an ArrayBuffer that keeps `owner` alive, or NULL, with no failure, where the runtime
// refuses external buffers. If `slot` is given, it points to the view for as long as that can be
// revoked.
napi_value view_create(Call *call, void *owner, uint8_t *data, size_t length, View **slot);
// Detaches the buffer and lets go of its owner. False if JS has moved the memory out of our reach.
bool view_revoke(Call *call, View *view);
