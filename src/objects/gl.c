// Memory objects over OpenGL's buffers, textures and renderbuffers.
#include "../bind/handles.h"
#include "memory.h"
#include "methods.h"

enum { GL_TEXTURE_3D_TARGET = 0x806F };

static Need entry_for(const Context *context, GlSource source, cl_GLenum target) {
  if (source == GL_SOURCE_BUFFER) return NEED_clCreateFromGLBuffer;
  if (source != GL_SOURCE_TEXTURE) return NEED_clCreateFromGLRenderbuffer;
  if (supports(&context->support, NEED_clCreateFromGLTexture)) return NEED_clCreateFromGLTexture;
  return target == GL_TEXTURE_3D_TARGET ? NEED_clCreateFromGLTexture3D
                                        : NEED_clCreateFromGLTexture2D;
}

static cl_mem create_handle(Need entry, const Memory *memory, cl_GLuint id, cl_GLenum target,
                            cl_GLint level, cl_int *status) {
  cl_context context = memory->context->state.handle;
  switch (entry) {
  case NEED_clCreateFromGLBuffer:
    return cl.clCreateFromGLBuffer(context, memory->flags, id, status);
  case NEED_clCreateFromGLRenderbuffer:
    return cl.clCreateFromGLRenderbuffer(context, memory->flags, id, status);
  case NEED_clCreateFromGLTexture2D:
    return cl.clCreateFromGLTexture2D(context, memory->flags, target, level, id, status);
  case NEED_clCreateFromGLTexture3D:
    return cl.clCreateFromGLTexture3D(context, memory->flags, target, level, id, status);
  default:
    return cl.clCreateFromGLTexture(context, memory->flags, target, level, id, status);
  }
}

// ([context, flags, source, GL name, texture target, mipmap level]): a handle.
static napi_value create_from_gl(Call *call) {
  Words words = argument_words(call, 0);
  Context *context = next_context(call, &words);
  cl_mem_flags flags = next_memory_flags(call, &words, context);
  GlSource source = (GlSource)next_size(call, &words);
  cl_GLuint id = (cl_GLuint)next_size(call, &words);
  cl_GLenum target = (cl_GLenum)next_size(call, &words);
  cl_GLint level = (cl_GLint)next_size(call, &words);
  if (!context) return NULL;
  Need entry = entry_for(context, source, target);
  call_require(call, &context->support, entry);
  if (source != GL_SOURCE_BUFFER) call_require(call, &context->support, NEED_clGetImageInfo);
  if (!context->shares_gl) {
    call_fail(call, FAILURE_TYPE, "The context was not created with the gl option");
  }
  Memory *memory =
      memory_create(call, context, source == GL_SOURCE_BUFFER ? MEMORY_BUFFER : MEMORY_IMAGE, NULL);
  if (!memory) return NULL;
  memory->flags = flags;
  memory->from_gl = true;

  cl_int status = CL_SUCCESS;
  driver_enter(&context->state);
  memory->handle = create_handle(entry, memory, id, target, level, &status);
  driver_leave(&context->state);
  if (call_driver(call, status, need_name(entry)) && source == GL_SOURCE_BUFFER) {
    status =
        cl.clGetMemObjectInfo(memory->handle, CL_MEM_SIZE, sizeof(size_t), &memory->size, NULL);
    call_driver(call, status, "clGetMemObjectInfo");
  } else if (!call->failure) {
    image_describe(call, memory);
  }
  return handle_return(call, memory);
}

const Method gl_methods[] = {{"createFromGL", create_from_gl}, {0}};
