// Gives commands to the driver.
#pragma once

#include "runner.h"

// On the runner's thread, between `driver_enter` and `driver_leave`.
void submit_batch(Runner *runner, TaskList batch);

// Starts a call of the lane's on another thread, and says whether there was one.
bool aside_start(Lane *lane, Aside *aside, void (*run)(Work *work));
// The last step of `run`.
void aside_end(Lane *lane, Aside *aside);
