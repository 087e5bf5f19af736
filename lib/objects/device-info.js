import * as C from '../backend/constants.js';
import { CLError } from '../backend/errors.js';
import {
  bits,
  flag,
  namedVersions,
  nameOf,
  nameSet,
  number,
  oneOf,
  sizes,
  text,
  version,
} from '../backend/info.js';
import { info, optionalInfo, Resource } from '../backend/resource.js';

export const PARTITION_SCHEMES = {
  equally: C.CL_DEVICE_PARTITION_EQUALLY,
  counts: C.CL_DEVICE_PARTITION_BY_COUNTS,
  affinity: C.CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
};
export const AFFINITY_DOMAINS = {
  numa: C.CL_DEVICE_AFFINITY_DOMAIN_NUMA,
  'l4-cache': C.CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
  'l3-cache': C.CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
  'l2-cache': C.CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
  'l1-cache': C.CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
  'next-partitionable': C.CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
};

const typeBits = bits('default', 'cpu', 'gpu', 'accelerator', 'custom');

/**
 * A simulator claims every type, and runs on the CPU.
 * @param {ArrayBuffer} bytes
 */
function deviceType(bytes) {
  const claimed = typeBits(bytes);
  return (
    /** @type {const} */ (['cpu', 'gpu', 'accelerator']).find((type) => claimed.has(type)) ??
    'custom'
  );
}

const floatConfig = bits(
  'denorm',
  'inf-nan',
  'round-to-nearest',
  'round-to-zero',
  'round-to-inf',
  'fma',
  'soft-float',
  'correctly-rounded-divide-sqrt',
);
const cacheType = oneOf({
  none: C.CL_NONE,
  'read-only': C.CL_READ_ONLY_CACHE,
  'read-write': C.CL_READ_WRITE_CACHE,
});
const localMemType = oneOf({ none: C.CL_NONE, local: C.CL_LOCAL, global: C.CL_GLOBAL });
const execution = bits('kernel', 'native-kernel');
const queueProperties = bits('out-of-order', 'profiling');
const domains = bits(
  .../** @type {(keyof typeof AFFINITY_DOMAINS)[]} */ (Object.keys(AFFINITY_DOMAINS)),
);
const svm = bits('coarse-grain-buffer', 'fine-grain-buffer', 'fine-grain-system', 'atomics');
const atomics = bits(
  'relaxed',
  'acq-rel',
  'seq-cst',
  'work-item',
  'work-group',
  'device',
  'all-devices',
);
const enqueueing = bits('supported', 'replaceable-default');
const dotProductInputs = bits('4x8bit-packed', '4x8bit');

const ACCELERATIONS = /** @type {const} */ ([
  'signed',
  'unsigned',
  'mixed-signedness',
  'accumulating-saturating-signed',
  'accumulating-saturating-unsigned',
  'accumulating-saturating-mixed-signedness',
]);

/** @param {ArrayBuffer} bytes A struct of flags. */
const accelerations = (bytes) =>
  new Set(ACCELERATIONS.filter((_, index) => new Uint32Array(bytes)[index]));

/** @param {ArrayBuffer} bytes */
const numberSet = (bytes) => new Set(new Uint32Array(bytes));

/** @param {ArrayBuffer} bytes */
const hex = (bytes) => Buffer.from(bytes).toString('hex');

/** @param {ArrayBuffer} bytes */
const uuid = (bytes) => hex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** Those that the driver still calls available, and that will never answer. */
export const lostDevices = new WeakSet();

/**
 * PoCL fails every query of a remote device that has gone, this one included.
 * @param {DeviceInfo} device
 */
function isAvailable(device) {
  try {
    return info(device, C.CL_DEVICE_AVAILABLE, flag) && !lostDevices.has(device);
  } catch (error) {
    if (error instanceof CLError && error.code === 'CL_DEVICE_NOT_AVAILABLE') return false;
    throw error;
  }
}

/** @param {ArrayBuffer} bytes */
const schemes = (bytes) =>
  new Set(sizes(bytes).flatMap((code) => nameOf(PARTITION_SCHEMES, code) ?? []));

/**
 * How a sub-device was made, as `partition` takes it.
 * @param {ArrayBuffer} bytes
 */
function partitionType(bytes) {
  const [code, ...values] = sizes(bytes);
  if (code === PARTITION_SCHEMES.equally) return { equally: values[0] };
  if (code === PARTITION_SCHEMES.counts) return { counts: values.filter(Boolean) };
  return code === PARTITION_SCHEMES.affinity
    ? { affinity: nameOf(AFFINITY_DOMAINS, values[0]) }
    : null;
}

/** Every core query of a device. Those newer than the driver are undefined. */
// prettier-ignore
export class DeviceInfo extends Resource {
  get type() { return info(this, C.CL_DEVICE_TYPE, deviceType); }
  get vendorId() { return info(this, C.CL_DEVICE_VENDOR_ID, number); }
  get maxComputeUnits() { return info(this, C.CL_DEVICE_MAX_COMPUTE_UNITS, number); }
  get maxWorkItemDimensions() { return info(this, C.CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, number); }
  get maxWorkGroupSize() { return info(this, C.CL_DEVICE_MAX_WORK_GROUP_SIZE, number); }
  get maxWorkItemSizes() { return info(this, C.CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes); }
  get preferredVectorWidthChar() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, number); }
  get preferredVectorWidthShort() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, number); }
  get preferredVectorWidthInt() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, number); }
  get preferredVectorWidthLong() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, number); }
  get preferredVectorWidthFloat() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, number); }
  get preferredVectorWidthDouble() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, number); }
  get maxClockFrequency() { return info(this, C.CL_DEVICE_MAX_CLOCK_FREQUENCY, number); }
  get addressBits() { return info(this, C.CL_DEVICE_ADDRESS_BITS, number); }
  get maxReadImageArgs() { return info(this, C.CL_DEVICE_MAX_READ_IMAGE_ARGS, number); }
  get maxWriteImageArgs() { return info(this, C.CL_DEVICE_MAX_WRITE_IMAGE_ARGS, number); }
  get maxMemAllocSize() { return info(this, C.CL_DEVICE_MAX_MEM_ALLOC_SIZE, number); }
  get image2dMaxWidth() { return info(this, C.CL_DEVICE_IMAGE2D_MAX_WIDTH, number); }
  get image2dMaxHeight() { return info(this, C.CL_DEVICE_IMAGE2D_MAX_HEIGHT, number); }
  get image3dMaxWidth() { return info(this, C.CL_DEVICE_IMAGE3D_MAX_WIDTH, number); }
  get image3dMaxHeight() { return info(this, C.CL_DEVICE_IMAGE3D_MAX_HEIGHT, number); }
  get image3dMaxDepth() { return info(this, C.CL_DEVICE_IMAGE3D_MAX_DEPTH, number); }
  get imageSupport() { return info(this, C.CL_DEVICE_IMAGE_SUPPORT, flag); }
  get maxParameterSize() { return info(this, C.CL_DEVICE_MAX_PARAMETER_SIZE, number); }
  get maxSamplers() { return info(this, C.CL_DEVICE_MAX_SAMPLERS, number); }
  get memBaseAddrAlign() { return info(this, C.CL_DEVICE_MEM_BASE_ADDR_ALIGN, number); }
  get minDataTypeAlignSize() { return info(this, C.CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, number); }
  get singleFpConfig() { return info(this, C.CL_DEVICE_SINGLE_FP_CONFIG, floatConfig); }
  get globalMemCacheType() { return info(this, C.CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, cacheType); }
  get globalMemCachelineSize() { return info(this, C.CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, number); }
  get globalMemCacheSize() { return info(this, C.CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, number); }
  get globalMemSize() { return info(this, C.CL_DEVICE_GLOBAL_MEM_SIZE, number); }
  get maxConstantBufferSize() { return info(this, C.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, number); }
  get maxConstantArgs() { return info(this, C.CL_DEVICE_MAX_CONSTANT_ARGS, number); }
  get localMemType() { return info(this, C.CL_DEVICE_LOCAL_MEM_TYPE, localMemType); }
  get localMemSize() { return info(this, C.CL_DEVICE_LOCAL_MEM_SIZE, number); }
  get errorCorrectionSupport() { return info(this, C.CL_DEVICE_ERROR_CORRECTION_SUPPORT, flag); }
  get profilingTimerResolution() { return info(this, C.CL_DEVICE_PROFILING_TIMER_RESOLUTION, number); }
  get endianLittle() { return info(this, C.CL_DEVICE_ENDIAN_LITTLE, flag); }
  get available() { return isAvailable(this); }
  get compilerAvailable() { return info(this, C.CL_DEVICE_COMPILER_AVAILABLE, flag); }
  get executionCapabilities() { return info(this, C.CL_DEVICE_EXECUTION_CAPABILITIES, execution); }
  get queueProperties() { return info(this, C.CL_DEVICE_QUEUE_PROPERTIES, queueProperties); }
  get queueOnHostProperties() { return optionalInfo(this, C.CL_DEVICE_QUEUE_PROPERTIES, queueProperties); }
  get name() { return info(this, C.CL_DEVICE_NAME, text); }
  get vendor() { return info(this, C.CL_DEVICE_VENDOR, text); }
  get driverVersion() { return info(this, C.CL_DRIVER_VERSION, text); }
  get profile() { return info(this, C.CL_DEVICE_PROFILE, text); }
  get version() { return info(this, C.CL_DEVICE_VERSION, text); }
  get extensions() { return info(this, C.CL_DEVICE_EXTENSIONS, nameSet); }
  get doubleFpConfig() { return optionalInfo(this, C.CL_DEVICE_DOUBLE_FP_CONFIG, floatConfig); }
  get halfFpConfig() { return optionalInfo(this, C.CL_DEVICE_HALF_FP_CONFIG, floatConfig); }
  get preferredVectorWidthHalf() { return info(this, C.CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, number); }
  get hostUnifiedMemory() { return optionalInfo(this, C.CL_DEVICE_HOST_UNIFIED_MEMORY, flag); }
  get nativeVectorWidthChar() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, number); }
  get nativeVectorWidthShort() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, number); }
  get nativeVectorWidthInt() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, number); }
  get nativeVectorWidthLong() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, number); }
  get nativeVectorWidthFloat() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, number); }
  get nativeVectorWidthDouble() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, number); }
  get nativeVectorWidthHalf() { return info(this, C.CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, number); }
  get openclCVersion() { return info(this, C.CL_DEVICE_OPENCL_C_VERSION, text); }
  get linkerAvailable() { return optionalInfo(this, C.CL_DEVICE_LINKER_AVAILABLE, flag); }
  get builtInKernels() { return optionalInfo(this, C.CL_DEVICE_BUILT_IN_KERNELS, nameSet); }
  get imageMaxBufferSize() { return optionalInfo(this, C.CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, number); }
  get imageMaxArraySize() { return optionalInfo(this, C.CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, number); }
  get partitionMaxSubDevices() { return optionalInfo(this, C.CL_DEVICE_PARTITION_MAX_SUB_DEVICES, number); }
  get partitionProperties() { return optionalInfo(this, C.CL_DEVICE_PARTITION_PROPERTIES, schemes); }
  get partitionAffinityDomain() { return optionalInfo(this, C.CL_DEVICE_PARTITION_AFFINITY_DOMAIN, domains); }
  get partitionType() { return optionalInfo(this, C.CL_DEVICE_PARTITION_TYPE, partitionType); }
  get preferredInteropUserSync() { return optionalInfo(this, C.CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, flag); }
  get printfBufferSize() { return optionalInfo(this, C.CL_DEVICE_PRINTF_BUFFER_SIZE, number); }
  get imagePitchAlignment() { return optionalInfo(this, C.CL_DEVICE_IMAGE_PITCH_ALIGNMENT, number); }
  get imageBaseAddressAlignment() { return optionalInfo(this, C.CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, number); }
  get maxReadWriteImageArgs() { return optionalInfo(this, C.CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, number); }
  get maxGlobalVariableSize() { return optionalInfo(this, C.CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, number); }
  get queueOnDeviceProperties() { return optionalInfo(this, C.CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, queueProperties); }
  get queueOnDevicePreferredSize() { return optionalInfo(this, C.CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, number); }
  get queueOnDeviceMaxSize() { return optionalInfo(this, C.CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, number); }
  get maxOnDeviceQueues() { return optionalInfo(this, C.CL_DEVICE_MAX_ON_DEVICE_QUEUES, number); }
  get maxOnDeviceEvents() { return optionalInfo(this, C.CL_DEVICE_MAX_ON_DEVICE_EVENTS, number); }
  get svmCapabilities() { return optionalInfo(this, C.CL_DEVICE_SVM_CAPABILITIES, svm); }
  get globalVariablePreferredTotalSize() { return optionalInfo(this, C.CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, number); }
  get maxPipeArgs() { return optionalInfo(this, C.CL_DEVICE_MAX_PIPE_ARGS, number); }
  get pipeMaxActiveReservations() { return optionalInfo(this, C.CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, number); }
  get pipeMaxPacketSize() { return optionalInfo(this, C.CL_DEVICE_PIPE_MAX_PACKET_SIZE, number); }
  get preferredPlatformAtomicAlignment() { return optionalInfo(this, C.CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, number); }
  get preferredGlobalAtomicAlignment() { return optionalInfo(this, C.CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, number); }
  get preferredLocalAtomicAlignment() { return optionalInfo(this, C.CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, number); }
  get ilVersion() { return optionalInfo(this, C.CL_DEVICE_IL_VERSION, nameSet); }
  get maxNumSubGroups() { return optionalInfo(this, C.CL_DEVICE_MAX_NUM_SUB_GROUPS, number); }
  get subGroupIndependentForwardProgress() { return optionalInfo(this, C.CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, flag); }
  get numericVersion() { return optionalInfo(this, C.CL_DEVICE_NUMERIC_VERSION, version); }
  get extensionsWithVersion() { return optionalInfo(this, C.CL_DEVICE_EXTENSIONS_WITH_VERSION, namedVersions); }
  get ilsWithVersion() { return optionalInfo(this, C.CL_DEVICE_ILS_WITH_VERSION, namedVersions); }
  get builtInKernelsWithVersion() { return optionalInfo(this, C.CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION, namedVersions); }
  get atomicMemoryCapabilities() { return optionalInfo(this, C.CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, atomics); }
  get atomicFenceCapabilities() { return optionalInfo(this, C.CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, atomics); }
  get nonUniformWorkGroupSupport() { return optionalInfo(this, C.CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, flag); }
  get openclCAllVersions() { return optionalInfo(this, C.CL_DEVICE_OPENCL_C_ALL_VERSIONS, namedVersions); }
  get preferredWorkGroupSizeMultiple() { return optionalInfo(this, C.CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, number); }
  get workGroupCollectiveFunctionsSupport() { return optionalInfo(this, C.CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, flag); }
  get genericAddressSpaceSupport() { return optionalInfo(this, C.CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, flag); }
  get openclCFeatures() { return optionalInfo(this, C.CL_DEVICE_OPENCL_C_FEATURES, namedVersions); }
  get deviceEnqueueCapabilities() { return optionalInfo(this, C.CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, enqueueing); }
  get pipeSupport() { return optionalInfo(this, C.CL_DEVICE_PIPE_SUPPORT, flag); }
  get latestConformanceVersionPassed() { return optionalInfo(this, C.CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, text); }
  get maxWorkGroupSizes() { return info(this, C.CL_DEVICE_MAX_WORK_GROUP_SIZES, sizes); }
  get uuid() { return optionalInfo(this, C.CL_DEVICE_UUID, uuid); }
  get driverUuid() { return optionalInfo(this, C.CL_DRIVER_UUID, uuid); }
  get luidValid() { return optionalInfo(this, C.CL_DEVICE_LUID_VALID, flag); }
  get luid() { return optionalInfo(this, C.CL_DEVICE_LUID, hex); }
  get nodeMask() { return optionalInfo(this, C.CL_DEVICE_NODE_MASK, number); }
  get integerDotProductCapabilities() { return optionalInfo(this, C.CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES, dotProductInputs); }
  get integerDotProductAccelerationProperties8bit() { return optionalInfo(this, C.CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT, accelerations); }
  get integerDotProductAccelerationProperties4x8bitPacked() { return optionalInfo(this, C.CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED, accelerations); }
  get spirvExtendedInstructionSets() { return optionalInfo(this, C.CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS, nameSet); }
  get spirvExtensions() { return optionalInfo(this, C.CL_DEVICE_SPIRV_EXTENSIONS, nameSet); }
  get spirvCapabilities() { return optionalInfo(this, C.CL_DEVICE_SPIRV_CAPABILITIES, numberSet); }
}
