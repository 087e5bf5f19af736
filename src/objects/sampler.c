#include "sampler.h"

#include "../bind/handles.h"
#include "../bind/query.h"
#include "context.h"
#include "methods.h"

static void destroy(Object *object) {
  Sampler *sampler = (Sampler *)object;
  if (sampler->handle) (void)cl.clReleaseSampler(sampler->handle);
}

static cl_int query(Call *call, Object *object, Query *query) {
  return QUERY(query, clGetSamplerInfo, ((Sampler *)object)->handle);
}

const Type sampler_type = {.name = "Sampler", .destroy = destroy, .query = query};

// ([context, normalized, addressing mode, filter mode]): a handle.
static napi_value create_sampler(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  cl_bool normalized = next_size(call, &words) != 0;
  cl_addressing_mode addressing = (cl_addressing_mode)next_size(call, &words);
  cl_filter_mode filter = (cl_filter_mode)next_size(call, &words);
  if (!context) return NULL;
  bool modern = supports(&context->support, NEED_clCreateSamplerWithProperties);
  Need need = modern ? NEED_clCreateSamplerWithProperties : NEED_clCreateSampler;
  call_require(call, &context->support, need);
  Sampler *sampler = object_create(call, &sampler_type, sizeof *sampler, context);
  if (!sampler) return NULL;

  cl_sampler_properties list[] = {CL_SAMPLER_NORMALIZED_COORDS,
                                  normalized,
                                  CL_SAMPLER_ADDRESSING_MODE,
                                  addressing,
                                  CL_SAMPLER_FILTER_MODE,
                                  filter,
                                  0};
  cl_int status = CL_SUCCESS;
  driver_enter(&context->state);
  sampler->handle =
      modern ? cl.clCreateSamplerWithProperties(context->state.handle, list, &status)
             : cl.clCreateSampler(context->state.handle, normalized, addressing, filter, &status);
  driver_leave(&context->state);
  call_driver(call, status, need_name(need));
  return handle_return(call, sampler);
}

const Method sampler_methods[] = {{"createSampler", create_sampler}, {0}};
