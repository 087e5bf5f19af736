// Builds the faulty driver, and gives the variables that make a process use it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildFaultyDriver } from '../../scripts/faulty-driver.js';
import { tempFolder } from './processes.js';
import { skipCurrent } from './skip.js';

/** The PoCL under test, or else the system's. */
function poclLibrary() {
  const files = [process.env.OCL_ICD_VENDORS, '/etc/OpenCL/vendors'].map(
    (folder) => `${folder}/pocl.icd`,
  );
  return process.env.FAULTY_REAL_DRIVER ?? readFileSync(files.find(existsSync), 'utf8').trim();
}

let built;
function build() {
  // These tests are the same whichever driver is under test, so the matrix runs them once.
  if (process.env.TEST_REAL_DRIVER_ONLY) skipCurrent();
  const folder = tempFolder();
  buildFaultyDriver(folder);
  return { folder, pocl: poclLibrary() };
}

/** The variables for only the drivers whose .icd files are in a folder. */
export const driversIn = (folder) => ({
  OCL_ICD_VENDORS: `${folder}/`,
  OCL_ICD_FILENAMES: undefined,
  NODE_OPENCL_DEVICE: undefined,
});

/**
 * Every process that uses it also fails if a driver object is not released by its end.
 * @param {object} faults
 * - `version`: claims '1.1' or '1.2', and has no newer entry points or queries
 * - `holes`: entry points to leave null
 * - `platform`, `driver`: another platform name or driver version
 * - `last-type`: the type bits of the last device
 * - `no-devices`, `no-compiler`, `discrete` (memory of its own)
 * - `no-argument-info`: for binaries
 * - `refuse-binaries`, `load-ms`, `source-ms`, `build-ms`: the time added to loading a binary, to
 *   taking a source, and to a build
 * - `memory`: the bytes that buffers may have in all. With `late-memory`, launches fail past that
 * - `refused-offset`, `failing-offset`: a launch with this offset is refused, or fails later
 * - `failing-fills`, `failing-writes`: so many of them fail
 * - `losing-offset`: after a launch with this offset, every command fails
 * - `events-in-order`: no event ends while the kernel `hold` runs, and no buffer gets initial data
 * - `late-results`: a read's bytes appear only when its event is waited for
 * - `no-callbacks`: with that, setting an event's callback ends the process
 * - `note-releases`, `note-pinning`, `note-arguments`, `lose-callbacks`
 * - `stand-ins`: built-in kernels, pipes, device-side queues and GL sharing
 * - `portable`: a device with a fixed name, whose binaries are their source
 * - `log`: a file for a line about each call of interest
 */
export function faulty(faults = {}) {
  built ??= build();
  const list = Object.entries(faults)
    .filter(([, value]) => value !== false)
    .map(([name, value]) => (value === true ? name : `${name}=${value}`));
  return {
    ...driversIn(built.folder),
    FAULTY_REAL_DRIVER: built.pocl,
    FAULTY: ['count', ...list].join(';'),
    TEST_KERNELS: process.env.TEST_FAULTY_KERNELS,
  };
}

/** With enough threads for a queue to work while `hold` runs on another. */
export const faultyWithThreads = (faults) => ({ ...faulty(faults), POCL_MAX_PTHREAD_COUNT: '4' });

export const oldLoader = () => ({
  NODE_OPENCL_LIBRARY: join((built ??= build()).folder, 'old-loader.so'),
});

/** A file for the `log` fault, and a function that reads its lines. */
export function driverLog() {
  const log = join(tempFolder({ log: '' }), 'log');
  return { log, lines: () => readFileSync(log, 'utf8').split('\n').filter(Boolean) };
}
