// Lets the threads of a process take turns at the same work, so that only the first need do it.
#pragma once

#include <stdbool.h>

typedef struct Turn {
  // Work is the same if all three are equal. The texts must last as long as the turn.
  const void *subject;
  const char *name;
  const char *variant;
  struct Turn *next;
} Turn;

// False while another has its turn at the same work.
bool turn_try(Turn *turn);
// Does nothing for a turn that never began.
void turn_end(Turn *turn);
