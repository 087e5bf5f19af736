// How a runner learns that commands in the driver have ended. All of this runs on its thread.
#pragma once

#include "runner.h"

// Between `driver_enter` and `driver_leave`: gives those that have ended, each after what it waits
// for.
TaskList completion_take(Runner *runner);
// Passes them to `commands_end`.
void completion_report(Runner *runner, TaskList ended);
// Waits a little for the driver, or for the runner's waker to pass `seen`.
void completion_wait(Runner *runner, unsigned seen);
