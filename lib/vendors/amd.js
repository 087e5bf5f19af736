// AMD's ROCm, from its source of October 2024. It has not been run. A binary is an ELF file with the
// machine code in it, so nothing is compiled late.
import { damageOfElf } from './elf.js';

/** @type {import('./index.js').Vendor} */
export const amd = {
  platform: /^AMD Accelerated Parallel Processing$/,
  variables: [
    'AMD_GPU_FORCE_SINGLE_FP_DENORM',
    'AMD_OCL_LINK_OPTIONS',
    'AMD_OCL_LINK_OPTIONS_APPEND',
    'AMD_OCL_SUBST_OBJFILE',
    'CL_KHR_FP64',
    'GPU_ENABLE_LC',
    'GPU_ENABLE_PAL',
    'GPU_ENABLE_WAVE32_MODE',
    'GPU_ENABLE_WGP_MODE',
    'GPU_MAX_WORKGROUP_SIZE',
    'GPU_MIPMAP',
    'GPU_WAVES_PER_SIMD',
    'HSA_COMPILER_LIBRARY',
    'OCL_STUB_PROGRAMS',
    'OPENCL_VERSION',
    // Of the libraries under it.
    'HSA_OVERRIDE_GFX_VERSION',
    'HSA_XNACK',
  ],
  optionVariables: [
    'AMD_COMGR_DRIVER_OPTIONS_APPEND',
    'AMD_OCL_BUILD_OPTIONS',
    'AMD_OCL_BUILD_OPTIONS_APPEND',
  ],
  firstKeysAreUnsound: true,
  damageOf: damageOfElf,
};
