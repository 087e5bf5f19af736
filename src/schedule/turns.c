#include "turns.h"

#include <string.h>

#include "../process/os.h"

static OsMutex lock = OS_MUTEX_INIT;
static Turn *current;

static bool is_same_work(const Turn *a, const Turn *b) {
  return a->subject == b->subject && strcmp(a->variant, b->variant) == 0 &&
         strcmp(a->name, b->name) == 0;
}

bool turn_try(Turn *turn) {
  os_lock(&lock);
  const Turn *other = current;
  while (other && !is_same_work(other, turn)) other = other->next;
  if (!other) {
    turn->next = current;
    current = turn;
  }
  os_unlock(&lock);
  return !other;
}

void turn_end(Turn *turn) {
  os_lock(&lock);
  Turn **link = &current;
  while (*link && *link != turn) link = &(*link)->next;
  if (*link) *link = turn->next;
  os_unlock(&lock);
}
