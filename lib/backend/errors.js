import * as C from './constants.js';

// No header has NVIDIA's error.
const ILLEGAL_ACCESS = -9999;

/** @param {number} errno */
const codeOf = (errno) =>
  C.ERROR_NAMES[-errno] ??
  (errno === ILLEGAL_ACCESS ? 'CL_ILLEGAL_ACCESS_NV' : `CL_ERROR_${-errno}`);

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
  /** @type {Record<number, () => Error>} */
  const makers = {
    [C.FAILURE_TYPE]: () => new TypeError(message),
    [C.FAILURE_RANGE]: () => new RangeError(message),
    [C.FAILURE_RELEASED]: () => new CLError(message, { code: 'OPENCL_RELEASED' }),
    [C.FAILURE_UNSUPPORTED]: () => unsupportedError(message, routine),
    [C.FAILURE_DRIVER]: () => driverError(errno, routine, { detail: message }),
  };
  const error = makers[failure]?.() ?? new Error(message);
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
