#include "turns.h"

#include <stdlib.h>
#include <string.h>

#include "handles.h"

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

typedef struct {
  Object object;
  Turn turn;
  char *name;
} HeldTurn;

static void destroy(Object *object) {
  turn_end(&((HeldTurn *)object)->turn);
  free(((HeldTurn *)object)->name);
}

static const Type turn_type = {.name = "turn", .destroy = destroy, .destroys_inline = true};

// (name): a handle, or undefined if the turn is another's. It ends with the handle, and so at the
// latest with the JS thread.
static napi_value try_turn(Call *call) {
  HeldTurn *held = object_create(call, &turn_type, sizeof *held, NULL);
  if (!held) return NULL;
  held->name = argument_text(call, 0);
  held->turn = (Turn){.name = held->name, .variant = ""};
  if (!call->failure && turn_try(&held->turn)) return handle_return(call, held);
  object_release(held);
  return NULL;
}

const Method turn_methods[] = {{"tryTurn", try_turn}, {0}};
