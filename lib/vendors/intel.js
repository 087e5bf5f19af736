// Intel's runtimes. A binary is an ELF file with the machine code in it, so nothing is compiled
// late, and there is no cache folder to keep.
import { damageOfElf } from './elf.js';

/** @type {import('./index.js').Vendor} */
export const intel = {
  platform: /^Intel\(R\)/,
  variables: [
    // Of those that the CPU runtime 2026.2 asks for, the ones that reach its compiler.
    'CL_CONFIG_CHANNEL_DEPTH_EMULATION_MODE',
    'CL_CONFIG_CPU_EXPENSIVE_MEM_OPT',
    'CL_CONFIG_CPU_FORCE_LOCAL_MEM_SIZE',
    'CL_CONFIG_CPU_FORCE_MAX_WORK_GROUP_SIZE',
    'CL_CONFIG_CPU_FORCE_PRIVATE_MEM_SIZE',
    'CL_CONFIG_CPU_FORCE_WORK_GROUP_SIZE',
    'CL_CONFIG_CPU_O0_VECTORIZATION',
    'CL_CONFIG_CPU_REQD_SUB_GROUP_SIZE',
    'CL_CONFIG_CPU_RT_LOOP_UNROLL_FACTOR',
    'CL_CONFIG_CPU_STREAMING_ALWAYS',
    'CL_CONFIG_CPU_SUB_GROUP_CONSTRUCTION',
    'CL_CONFIG_CPU_TARGET_ARCH',
    'CL_CONFIG_CPU_VECTORIZER_MODE',
    'CL_CONFIG_LLVM_OPTIONS',
    'CL_CONFIG_LTO_PM',
    'CL_CONFIG_REPLACE_IR_AFTER_OPTIMIZER',
    'CL_CONFIG_REPLACE_IR_BEFORE_OPTIMIZER',
    'CL_CONFIG_USE_FAST_RELAXED_MATH',
    'CL_CONFIG_USE_TRAPPING',
    'CL_CONFIG_USE_VECTORIZER',
    'CL_CONFIG_USE_VTUNE',
    'DISABLE_INFER_AS',
    'OCLBACKEND_PLUGINS',
    // Of the GPU runtime, which has not been run. The first switches its debug settings on.
    'NEOReadDebugKeys',
    'IGC_EnableDPEmulation',
    'OverrideDefaultFP64Settings',
  ],
  optionVariables: ['OPENCL_PROGRAM_COMPILE_OPTIONS'],
  firstKeysAreUnsound: true,
  // This line repeats the variable's value, and logs are stored.
  secretInLog: /^Options used by backend compiler:.*\n?/gm,
  damageOf: damageOfElf,
};
