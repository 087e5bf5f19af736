// A circular, doubly linked list whose links lie inside its items.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Both the head of a list and an item's place in one. An item that is in no list has a zeroed link.
typedef struct Link {
  struct Link *previous;
  struct Link *next;
} Link;

#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

static inline void list_init(Link *list) { *list = (Link){list, list}; }
static inline bool list_is_empty(const Link *list) { return list->next == list; }

static inline void list_append(Link *list, Link *link) {
  *link = (Link){list->previous, list};
  list->previous->next = link;
  list->previous = link;
}

// Does nothing if it is in no list.
static inline void list_remove(Link *link) {
  if (!link->next) return;
  link->previous->next = link->next;
  link->next->previous = link->previous;
  *link = (Link){0};
}
