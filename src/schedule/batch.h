// Chooses the commands that go to the driver next, which of them wait there, and which share
// events.
#pragma once

#include "runner.h"

// On the runner's thread, with the context's lock held. Adds to `for_js` the commands that start on
// the JS thread.
TaskList batch_take(Runner *runner, TaskList *for_js);
