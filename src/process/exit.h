// Ends the process safely. Exit handlers tear down a driver's compiler under any thread that is
// still using it, so they run only once the driver is quiet, or not at all.
#pragma once

#include <stdbool.h>

// Bracket work in the driver on the addon's own threads. Once exit has begun, `begin` never
// returns.
void driver_work_begin(void);
void driver_work_end(void);

// Puts the guard ahead of the exit handlers that exist now. Drivers add theirs at any time.
void exit_guard_arm(void);
// Runs at exit, after the wait for the driver.
void exit_set_last_step(void (*step)(void));

// For when JS hears that the process is about to end.
void exit_announce(void);
