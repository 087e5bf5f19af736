// The process's private folder for drivers' own caches, and the variables that point them at it.
#pragma once

// Drivers read the variables while they load. Afterwards only child processes would see them.
void scratch_withdraw_variables(void);
