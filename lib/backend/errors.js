/** Each row names consecutive codes, counting down from the first. */
const CODE_RUNS = /** @type {const} */ ([
  [
    -1,
    `DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE
     OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP
     IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE
     MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE
     LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED KERNEL_ARG_INFO_NOT_AVAILABLE`,
  ],
  [
    -30,
    `INVALID_VALUE INVALID_DEVICE_TYPE INVALID_PLATFORM INVALID_DEVICE INVALID_CONTEXT
     INVALID_QUEUE_PROPERTIES INVALID_COMMAND_QUEUE INVALID_HOST_PTR INVALID_MEM_OBJECT
     INVALID_IMAGE_FORMAT_DESCRIPTOR INVALID_IMAGE_SIZE INVALID_SAMPLER INVALID_BINARY
     INVALID_BUILD_OPTIONS INVALID_PROGRAM INVALID_PROGRAM_EXECUTABLE INVALID_KERNEL_NAME
     INVALID_KERNEL_DEFINITION INVALID_KERNEL INVALID_ARG_INDEX INVALID_ARG_VALUE INVALID_ARG_SIZE
     INVALID_KERNEL_ARGS INVALID_WORK_DIMENSION INVALID_WORK_GROUP_SIZE INVALID_WORK_ITEM_SIZE
     INVALID_GLOBAL_OFFSET INVALID_EVENT_WAIT_LIST INVALID_EVENT INVALID_OPERATION INVALID_GL_OBJECT
     INVALID_BUFFER_SIZE INVALID_MIP_LEVEL INVALID_GLOBAL_WORK_SIZE INVALID_PROPERTY
     INVALID_IMAGE_DESCRIPTOR INVALID_COMPILER_OPTIONS INVALID_LINKER_OPTIONS
     INVALID_DEVICE_PARTITION_COUNT INVALID_PIPE_SIZE INVALID_DEVICE_QUEUE INVALID_SPEC_ID
     MAX_SIZE_RESTRICTION_EXCEEDED`,
  ],
  [-1000, 'INVALID_GL_SHAREGROUP_REFERENCE_KHR PLATFORM_NOT_FOUND_KHR'],
  [-9999, 'ILLEGAL_ACCESS_NV'],
]);

export const Status = {
  DEPENDENCY_FAILED: -14,
  IMAGE_FORMAT_NOT_SUPPORTED: -10,
  INVALID_VALUE: -30,
  INVALID_BINARY: -42,
  INVALID_PROGRAM_EXECUTABLE: -45,
  INVALID_KERNEL_NAME: -46,
  // As in src/bind/inbox.h.
  HOST_MEMORY_GONE: -100001,
};

/** @param {number} errno */
function codeOf(errno) {
  const names = CODE_RUNS.map(([first, run]) => run.split(/\s+/)[first - errno]);
  return `CL_${names.find(Boolean) ?? `ERROR_${-errno}`}`;
}

/** A failure of the driver, or something that the platform or an object cannot do. */
export class CLError extends Error {
  /**
   * @param {string} message
   * @param {{ code: string, errno?: number, routine?: string, log?: string, cause?: unknown }}
   *   details
   */
  constructor(message, { code, errno, routine, log, cause }) {
    super(message, cause === undefined ? undefined : { cause });
    /** OpenCL's name for the error (`CL_…`), or this package's (`OPENCL_…`). */
    this.code = code;
    /** OpenCL's number for the error. */
    if (errno !== undefined) this.errno = errno;
    /** The OpenCL call that failed. */
    if (routine) this.routine = routine;
    /** The compiler's output, after a failed build. */
    if (log !== undefined) this.log = log;
  }
}
CLError.prototype.name = 'CLError';

/**
 * @param {number} errno
 * @param {string} routine
 * @param {{ detail?: string, log?: string, cause?: unknown }} [more]
 */
export function driverError(errno, routine, { detail, log, cause } = {}) {
  const code = codeOf(errno);
  const message = `${routine} failed with ${code}${detail ? `: ${detail}` : ''}`;
  return new CLError(log ? `${message}\n${log}` : message, { code, errno, routine, log, cause });
}

/** @param {string} kind */
export const releasedError = (kind) =>
  new CLError(`The ${kind} has been released`, { code: 'OPENCL_RELEASED' });

/** @param {string} message @param {string} [routine] */
export const unsupportedError = (message, routine) =>
  new CLError(message, { code: 'OPENCL_UNSUPPORTED', routine });

export const arrayGoneError = () =>
  new TypeError('The array was detached, transferred or shrunk before its transfer had finished');

/**
 * Makes the errors that the addon throws.
 * @param {number} failure A `Failure` of src/bind/call.h.
 * @param {string} message
 * @param {number} errno
 * @param {string} routine
 */
export function createError(failure, message, errno, routine) {
  const makers = [
    () => new TypeError(message),
    () => new RangeError(message),
    () => new CLError(message, { code: 'OPENCL_RELEASED' }),
    () => unsupportedError(message, routine),
    () => driverError(errno, routine, { detail: message }),
    () => new Error(message),
  ];
  const error = makers[failure - 1]();
  Error.captureStackTrace(error, createError);
  return error;
}

/**
 * Runs `work`, and gives a CLError from it the stack of this call, which says more than the driver
 * thread's report would.
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withCallerStack(work) {
  const caller = { stack: '' };
  Error.captureStackTrace(caller, withCallerStack);
  try {
    return await work();
  } catch (error) {
    if (error instanceof CLError) {
      error.stack = String(caller.stack).replace(/^.*/, () => `${error.name}: ${error.message}`);
    }
    throw error;
  }
}
