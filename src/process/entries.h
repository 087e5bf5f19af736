// Every entry point in use, and what a device must have before it may be called:
// X(name, OpenCL version, extension, a query that must not be zero or empty, what it is for)
#pragma once

#define ENTRY_CORE(X, name) X(name, 11, NULL, 0, #name)
#define ENTRY_IMAGE(X, name) X(name, 11, NULL, CL_DEVICE_IMAGE_SUPPORT, "images")
#define ENTRY_SVM(X, name) X(name, 20, NULL, CL_DEVICE_SVM_CAPABILITIES, "shared virtual memory")
#define ENTRY_GL(X, name) X(name, 11, "cl_khr_gl_sharing", 0, "GL sharing")

// clang-format off
#define ENTRIES(X) \
  ENTRY_CORE(X, clGetPlatformIDs) \
  ENTRY_CORE(X, clGetPlatformInfo) \
  ENTRY_CORE(X, clGetDeviceIDs) \
  ENTRY_CORE(X, clGetDeviceInfo) \
  ENTRY_CORE(X, clCreateContext) \
  ENTRY_CORE(X, clGetContextInfo) \
  ENTRY_CORE(X, clReleaseContext) \
  ENTRY_CORE(X, clCreateCommandQueue) \
  ENTRY_CORE(X, clGetCommandQueueInfo) \
  ENTRY_CORE(X, clReleaseCommandQueue) \
  ENTRY_CORE(X, clCreateBuffer) \
  ENTRY_CORE(X, clCreateSubBuffer) \
  ENTRY_CORE(X, clGetMemObjectInfo) \
  ENTRY_CORE(X, clReleaseMemObject) \
  ENTRY_CORE(X, clCreateProgramWithBinary) \
  ENTRY_CORE(X, clBuildProgram) \
  ENTRY_CORE(X, clGetProgramInfo) \
  ENTRY_CORE(X, clGetProgramBuildInfo) \
  ENTRY_CORE(X, clReleaseProgram) \
  ENTRY_CORE(X, clCreateKernel) \
  ENTRY_CORE(X, clCreateKernelsInProgram) \
  ENTRY_CORE(X, clSetKernelArg) \
  ENTRY_CORE(X, clGetKernelInfo) \
  ENTRY_CORE(X, clGetKernelWorkGroupInfo) \
  ENTRY_CORE(X, clReleaseKernel) \
  ENTRY_CORE(X, clWaitForEvents) \
  ENTRY_CORE(X, clGetEventInfo) \
  ENTRY_CORE(X, clGetEventProfilingInfo) \
  ENTRY_CORE(X, clSetEventCallback) \
  ENTRY_CORE(X, clRetainEvent) \
  ENTRY_CORE(X, clReleaseEvent) \
  ENTRY_CORE(X, clFlush) \
  ENTRY_CORE(X, clFinish) \
  ENTRY_CORE(X, clEnqueueNDRangeKernel) \
  ENTRY_CORE(X, clEnqueueReadBuffer) \
  ENTRY_CORE(X, clEnqueueWriteBuffer) \
  ENTRY_CORE(X, clEnqueueCopyBuffer) \
  ENTRY_CORE(X, clEnqueueReadBufferRect) \
  ENTRY_CORE(X, clEnqueueWriteBufferRect) \
  ENTRY_CORE(X, clEnqueueCopyBufferRect) \
  ENTRY_CORE(X, clEnqueueMapBuffer) \
  ENTRY_CORE(X, clEnqueueUnmapMemObject) \
  ENTRY_CORE(X, clEnqueueMarker) \
  X(clCreateProgramWithSource, 11, NULL, CL_DEVICE_COMPILER_AVAILABLE, "building from source") \
  ENTRY_IMAGE(X, clGetSupportedImageFormats) \
  ENTRY_IMAGE(X, clCreateImage2D) \
  ENTRY_IMAGE(X, clCreateImage3D) \
  ENTRY_IMAGE(X, clGetImageInfo) \
  ENTRY_IMAGE(X, clEnqueueReadImage) \
  ENTRY_IMAGE(X, clEnqueueWriteImage) \
  ENTRY_IMAGE(X, clEnqueueCopyImage) \
  ENTRY_IMAGE(X, clEnqueueCopyImageToBuffer) \
  ENTRY_IMAGE(X, clEnqueueCopyBufferToImage) \
  ENTRY_IMAGE(X, clEnqueueMapImage) \
  ENTRY_IMAGE(X, clCreateSampler) \
  ENTRY_IMAGE(X, clGetSamplerInfo) \
  ENTRY_IMAGE(X, clReleaseSampler) \
  X(clCreateSubDevices, 12, NULL, CL_DEVICE_PARTITION_PROPERTIES, "sub-devices") \
  X(clReleaseDevice, 12, NULL, 0, "sub-devices") \
  X(clCreateImage, 12, NULL, CL_DEVICE_IMAGE_SUPPORT, "1D, array and buffer-backed images") \
  X(clEnqueueFillImage, 12, NULL, CL_DEVICE_IMAGE_SUPPORT, "filling an image") \
  X(clEnqueueFillBuffer, 12, NULL, 0, "filling a buffer") \
  X(clEnqueueMigrateMemObjects, 12, NULL, 0, "migration") \
  X(clEnqueueMarkerWithWaitList, 12, NULL, 0, "markers") \
  X(clCompileProgram, 12, NULL, CL_DEVICE_COMPILER_AVAILABLE, "separate compilation") \
  X(clLinkProgram, 12, NULL, CL_DEVICE_LINKER_AVAILABLE, "linking") \
  X(clCreateProgramWithBuiltInKernels, 12, NULL, CL_DEVICE_BUILT_IN_KERNELS, "built-in kernels") \
  X(clGetExtensionFunctionAddressForPlatform, 12, NULL, 0, "extensions") \
  X(clGetKernelArgInfo, 12, NULL, 0, "argument info") \
  X(clCreateCommandQueueWithProperties, 20, NULL, 0, "queue properties") \
  X(clCreateSamplerWithProperties, 20, NULL, CL_DEVICE_IMAGE_SUPPORT, "sampler properties") \
  X(clCreatePipe, 20, NULL, CL_DEVICE_PIPE_MAX_PACKET_SIZE, "pipes") \
  X(clGetPipeInfo, 20, NULL, CL_DEVICE_PIPE_MAX_PACKET_SIZE, "pipes") \
  ENTRY_SVM(X, clSVMAlloc) \
  ENTRY_SVM(X, clSVMFree) \
  ENTRY_SVM(X, clEnqueueSVMMemcpy) \
  ENTRY_SVM(X, clEnqueueSVMMemFill) \
  ENTRY_SVM(X, clEnqueueSVMMap) \
  ENTRY_SVM(X, clEnqueueSVMUnmap) \
  ENTRY_SVM(X, clSetKernelArgSVMPointer) \
  ENTRY_SVM(X, clSetKernelExecInfo) \
  X(clEnqueueSVMMigrateMem, 21, NULL, CL_DEVICE_SVM_CAPABILITIES, "migrating shared virtual memory") \
  X(clCreateProgramWithIL, 21, NULL, CL_DEVICE_IL_VERSION, "SPIR-V programs") \
  X(clGetKernelSubGroupInfo, 21, NULL, CL_DEVICE_MAX_NUM_SUB_GROUPS, "sub-groups") \
  X(clGetDeviceAndHostTimer, 21, NULL, CL_PLATFORM_HOST_TIMER_RESOLUTION, "timers") \
  X(clGetHostTimer, 21, NULL, CL_PLATFORM_HOST_TIMER_RESOLUTION, "timers") \
  X(clSetDefaultDeviceCommandQueue, 21, NULL, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, "replacing the default device-side queue") \
  X(clSetProgramSpecializationConstant, 22, NULL, CL_DEVICE_IL_VERSION, "specialization constants") \
  X(clCreateBufferWithProperties, 30, NULL, 0, "memory properties") \
  X(clCreateImageWithProperties, 30, NULL, CL_DEVICE_IMAGE_SUPPORT, "memory properties") \
  ENTRY_GL(X, clCreateFromGLBuffer) \
  ENTRY_GL(X, clCreateFromGLRenderbuffer) \
  ENTRY_GL(X, clCreateFromGLTexture2D) \
  ENTRY_GL(X, clCreateFromGLTexture3D) \
  ENTRY_GL(X, clGetGLTextureInfo) \
  ENTRY_GL(X, clEnqueueAcquireGLObjects) \
  ENTRY_GL(X, clEnqueueReleaseGLObjects) \
  X(clCreateFromGLTexture, 12, "cl_khr_gl_sharing", 0, "GL sharing")

// Features that have no entry point of their own, with the one that they go through:
// X(name, entry point, OpenCL version, extension, query, what it is for)
#define FEATURES(X) \
  X(HOST_ACCESS, clCreateBuffer, 12, NULL, 0, "host access flags") \
  X(DISCARDING_MAP, clEnqueueMapBuffer, 12, NULL, 0, "mapping that discards the old content") \
  X(IMAGE_2D_FROM_BUFFER, clCreateImage, 12, NULL, CL_DEVICE_IMAGE_PITCH_ALIGNMENT, "2D images over a buffer (cl_khr_image2d_from_buffer)") \
  X(EMPTY_LOCAL_ARGUMENT, clSetKernelArg, 31, NULL, 0, "a local argument of 0 bytes") \
  X(SUGGESTED_LOCAL_SIZE, clGetExtensionFunctionAddressForPlatform, 12, "cl_khr_suggested_local_work_size", 0, "suggesting a local size before OpenCL 3.1") \
  X(DEVICE_QUEUE, clCreateCommandQueueWithProperties, 20, NULL, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, "device-side queues")
// clang-format on
