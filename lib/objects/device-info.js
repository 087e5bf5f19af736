import {
  bits,
  flag,
  nameOf,
  nameSet,
  namedVersions,
  number,
  oneOf,
  sizes,
  text,
  version,
} from '../backend/info.js';
import { info, optionalInfo, Resource } from '../backend/resource.js';

export const PARTITION_SCHEMES = { equally: 0x1086, counts: 0x1087, affinity: 0x1088 };
export const AFFINITY_DOMAINS = {
  numa: 1,
  'l4-cache': 2,
  'l3-cache': 4,
  'l2-cache': 8,
  'l1-cache': 16,
  'next-partitionable': 32,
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
const cacheType = oneOf({ none: 0, 'read-only': 1, 'read-write': 2 });
const localMemType = oneOf({ none: 0, local: 1, global: 2 });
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
  get type() { return info(this, 0x1000, deviceType); }
  get vendorId() { return info(this, 0x1001, number); }
  get maxComputeUnits() { return info(this, 0x1002, number); }
  get maxWorkItemDimensions() { return info(this, 0x1003, number); }
  get maxWorkGroupSize() { return info(this, 0x1004, number); }
  get maxWorkItemSizes() { return info(this, 0x1005, sizes); }
  get preferredVectorWidthChar() { return info(this, 0x1006, number); }
  get preferredVectorWidthShort() { return info(this, 0x1007, number); }
  get preferredVectorWidthInt() { return info(this, 0x1008, number); }
  get preferredVectorWidthLong() { return info(this, 0x1009, number); }
  get preferredVectorWidthFloat() { return info(this, 0x100a, number); }
  get preferredVectorWidthDouble() { return info(this, 0x100b, number); }
  get maxClockFrequency() { return info(this, 0x100c, number); }
  get addressBits() { return info(this, 0x100d, number); }
  get maxReadImageArgs() { return info(this, 0x100e, number); }
  get maxWriteImageArgs() { return info(this, 0x100f, number); }
  get maxMemAllocSize() { return info(this, 0x1010, number); }
  get image2dMaxWidth() { return info(this, 0x1011, number); }
  get image2dMaxHeight() { return info(this, 0x1012, number); }
  get image3dMaxWidth() { return info(this, 0x1013, number); }
  get image3dMaxHeight() { return info(this, 0x1014, number); }
  get image3dMaxDepth() { return info(this, 0x1015, number); }
  get imageSupport() { return info(this, 0x1016, flag); }
  get maxParameterSize() { return info(this, 0x1017, number); }
  get maxSamplers() { return info(this, 0x1018, number); }
  get memBaseAddrAlign() { return info(this, 0x1019, number); }
  get minDataTypeAlignSize() { return info(this, 0x101a, number); }
  get singleFpConfig() { return info(this, 0x101b, floatConfig); }
  get globalMemCacheType() { return info(this, 0x101c, cacheType); }
  get globalMemCachelineSize() { return info(this, 0x101d, number); }
  get globalMemCacheSize() { return info(this, 0x101e, number); }
  get globalMemSize() { return info(this, 0x101f, number); }
  get maxConstantBufferSize() { return info(this, 0x1020, number); }
  get maxConstantArgs() { return info(this, 0x1021, number); }
  get localMemType() { return info(this, 0x1022, localMemType); }
  get localMemSize() { return info(this, 0x1023, number); }
  get errorCorrectionSupport() { return info(this, 0x1024, flag); }
  get profilingTimerResolution() { return info(this, 0x1025, number); }
  get endianLittle() { return info(this, 0x1026, flag); }
  get available() { return info(this, 0x1027, flag); }
  get compilerAvailable() { return info(this, 0x1028, flag); }
  get executionCapabilities() { return info(this, 0x1029, execution); }
  get queueProperties() { return info(this, 0x102a, queueProperties); }
  get queueOnHostProperties() { return optionalInfo(this, 0x102a, queueProperties); }
  get name() { return info(this, 0x102b, text); }
  get vendor() { return info(this, 0x102c, text); }
  get driverVersion() { return info(this, 0x102d, text); }
  get profile() { return info(this, 0x102e, text); }
  get version() { return info(this, 0x102f, text); }
  get extensions() { return info(this, 0x1030, nameSet); }
  get doubleFpConfig() { return optionalInfo(this, 0x1032, floatConfig); }
  get halfFpConfig() { return optionalInfo(this, 0x1033, floatConfig); }
  get preferredVectorWidthHalf() { return info(this, 0x1034, number); }
  get hostUnifiedMemory() { return optionalInfo(this, 0x1035, flag); }
  get nativeVectorWidthChar() { return info(this, 0x1036, number); }
  get nativeVectorWidthShort() { return info(this, 0x1037, number); }
  get nativeVectorWidthInt() { return info(this, 0x1038, number); }
  get nativeVectorWidthLong() { return info(this, 0x1039, number); }
  get nativeVectorWidthFloat() { return info(this, 0x103a, number); }
  get nativeVectorWidthDouble() { return info(this, 0x103b, number); }
  get nativeVectorWidthHalf() { return info(this, 0x103c, number); }
  get openclCVersion() { return info(this, 0x103d, text); }
  get linkerAvailable() { return optionalInfo(this, 0x103e, flag); }
  get builtInKernels() { return optionalInfo(this, 0x103f, nameSet); }
  get imageMaxBufferSize() { return optionalInfo(this, 0x1040, number); }
  get imageMaxArraySize() { return optionalInfo(this, 0x1041, number); }
  get partitionMaxSubDevices() { return optionalInfo(this, 0x1043, number); }
  get partitionProperties() { return optionalInfo(this, 0x1044, schemes); }
  get partitionAffinityDomain() { return optionalInfo(this, 0x1045, domains); }
  get partitionType() { return optionalInfo(this, 0x1046, partitionType); }
  get preferredInteropUserSync() { return optionalInfo(this, 0x1048, flag); }
  get printfBufferSize() { return optionalInfo(this, 0x1049, number); }
  get imagePitchAlignment() { return optionalInfo(this, 0x104a, number); }
  get imageBaseAddressAlignment() { return optionalInfo(this, 0x104b, number); }
  get maxReadWriteImageArgs() { return optionalInfo(this, 0x104c, number); }
  get maxGlobalVariableSize() { return optionalInfo(this, 0x104d, number); }
  get queueOnDeviceProperties() { return optionalInfo(this, 0x104e, queueProperties); }
  get queueOnDevicePreferredSize() { return optionalInfo(this, 0x104f, number); }
  get queueOnDeviceMaxSize() { return optionalInfo(this, 0x1050, number); }
  get maxOnDeviceQueues() { return optionalInfo(this, 0x1051, number); }
  get maxOnDeviceEvents() { return optionalInfo(this, 0x1052, number); }
  get svmCapabilities() { return optionalInfo(this, 0x1053, svm); }
  get globalVariablePreferredTotalSize() { return optionalInfo(this, 0x1054, number); }
  get maxPipeArgs() { return optionalInfo(this, 0x1055, number); }
  get pipeMaxActiveReservations() { return optionalInfo(this, 0x1056, number); }
  get pipeMaxPacketSize() { return optionalInfo(this, 0x1057, number); }
  get preferredPlatformAtomicAlignment() { return optionalInfo(this, 0x1058, number); }
  get preferredGlobalAtomicAlignment() { return optionalInfo(this, 0x1059, number); }
  get preferredLocalAtomicAlignment() { return optionalInfo(this, 0x105a, number); }
  get ilVersion() { return optionalInfo(this, 0x105b, nameSet); }
  get maxNumSubGroups() { return optionalInfo(this, 0x105c, number); }
  get subGroupIndependentForwardProgress() { return optionalInfo(this, 0x105d, flag); }
  get numericVersion() { return optionalInfo(this, 0x105e, version); }
  get extensionsWithVersion() { return optionalInfo(this, 0x1060, namedVersions); }
  get ilsWithVersion() { return optionalInfo(this, 0x1061, namedVersions); }
  get builtInKernelsWithVersion() { return optionalInfo(this, 0x1062, namedVersions); }
  get atomicMemoryCapabilities() { return optionalInfo(this, 0x1063, atomics); }
  get atomicFenceCapabilities() { return optionalInfo(this, 0x1064, atomics); }
  get nonUniformWorkGroupSupport() { return optionalInfo(this, 0x1065, flag); }
  get openclCAllVersions() { return optionalInfo(this, 0x1066, namedVersions); }
  get preferredWorkGroupSizeMultiple() { return optionalInfo(this, 0x1067, number); }
  get workGroupCollectiveFunctionsSupport() { return optionalInfo(this, 0x1068, flag); }
  get genericAddressSpaceSupport() { return optionalInfo(this, 0x1069, flag); }
  get openclCFeatures() { return optionalInfo(this, 0x106f, namedVersions); }
  get deviceEnqueueCapabilities() { return optionalInfo(this, 0x1070, enqueueing); }
  get pipeSupport() { return optionalInfo(this, 0x1071, flag); }
  get latestConformanceVersionPassed() { return optionalInfo(this, 0x1072, text); }
}
