#include "mapping.h"

typedef struct {
  Command command;
  Mapping *mapping;
} Unmap;

static Memory *root_to_order(const Mapping *mapping) {
  const Memory *memory = (Memory *)mapping->object.parent;
  return memory->context->state.quirks & QUIRK_UNMAPS_OLDEST ? memory->root : NULL;
}

const cl_event *mapping_order_begin(const Mapping *mapping) {
  const Memory *root = root_to_order(mapping);
  if (!root) return NULL;
  os_lock(&root->context->state.mapping_lock);
  return root->last_map ? &root->last_map : NULL;
}

void mapping_order_end(const Mapping *mapping, cl_event map) {
  Memory *root = root_to_order(mapping);
  if (!root) return;
  if (map && cl.clRetainEvent(map) == CL_SUCCESS) {
    if (root->last_map) (void)cl.clReleaseEvent(root->last_map);
    root->last_map = map;
    if (!(root->context->state.quirks & QUIRK_QUICK_RELEASE)) root->object.destroys_inline = false;
  }
  os_unlock(&root->context->state.mapping_lock);
}

static void submit_unmap(Command *command, cl_command_queue queue, cl_event *event) {
  Mapping *mapping = ((Unmap *)command)->mapping;
  const Memory *memory = (Memory *)mapping->object.parent;
  uint8_t *data = mapping->data;
  mapping->data = NULL;
  if (!data) return;
  data -= mapping->skipped_bytes;
  const cl_event *after = mapping_order_begin(mapping);
  if (memory->svm) {
    command_check(command, cl.clEnqueueSVMUnmap(queue, data, !!after, after, event),
                  "clEnqueueSVMUnmap");
  } else {
    command_check(command,
                  cl.clEnqueueUnmapMemObject(queue, memory->handle, data, !!after, after, event),
                  "clEnqueueUnmapMemObject");
  }
  mapping_order_end(mapping, NULL);
}

Command *mapping_create_unmap(Call *call, Mapping *mapping) {
  Unmap *unmap = command_create(call, sizeof *unmap, &mapping->queue->lane, submit_unmap);
  if (!unmap) return NULL;
  // If it were left for later, it could write the mapping back over newer data.
  unmap->command.always_runs = true;
  unmap->mapping = command_use(call, &unmap->command, mapping, (Access){0});
  return &unmap->command;
}

// One that JS never ended passes to a successor, which lives until its unmap has ended.
static void destroy(Object *object) {
  Mapping *mapping = (Mapping *)object;
  Mapping *successor =
      mapping->data ? mapping_create(NULL, (Memory *)object->parent, mapping->queue) : NULL;
  Command *unmap = successor ? mapping_create_unmap(NULL, successor) : NULL;
  if (unmap) {
    successor->data = mapping->data;
    successor->skipped_bytes = mapping->skipped_bytes;
    command_schedule(unmap);
  }
  object_release(unmap);
  object_release(successor);
  object_release(mapping->queue);
}

const Type mapping_type = {.name = "mapping", .destroy = destroy, .destroys_inline = true};

Mapping *mapping_create(Call *call, Memory *memory, Queue *queue) {
  Mapping *mapping = object_create(call, &mapping_type, sizeof *mapping, memory);
  if (!mapping) return NULL;
  mapping->queue = object_retain(queue);
  mapping->object.weight = BASE_WEIGHT;
  return mapping;
}
