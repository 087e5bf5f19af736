// What JS is told when a command has ended, and the lists of those that it has yet to hear of. All
// of this runs on the JS thread.
#pragma once

#include "command.h"

// Adds a command to the lists. On an out-of-order queue, call `report_add_queue_waits` first.
void report_remember(Command *command);
void report_forget(Command *command);
// Makes a command wait for the barrier of its out-of-order queue, or for all that is on that.
void report_add_queue_waits(Call *call, Command *command);

// A command that sets its own `deliver` or `result` calls these from it.
size_t report_deliver(Call *call, Task *task);
// { profile }, where a profiling queue has timed the command. After a failure also:
// - dependents: the handles of commands that wait for it, and so fail too
// - followsFailure: it has the same cause as the last command that failed on its in-order queue
// - isPassedOn: a later promise rejects for the same cause, so this one need not be handled
// - isLost: the context can do no more work
napi_value report_result(Call *call, Task *task);
