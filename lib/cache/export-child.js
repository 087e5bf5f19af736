// The process that export-process.js starts.
import { Form, nativeBuild, Step } from '../build/native-build.js';
import { createContext } from '../create-context.js';
import { devices, prepareDrivers } from '../drivers.js';
import { ContextState } from '../objects/context.js';
import { builtin } from '../runtime/builtins.js';
import { native } from '../runtime/native.js';
import { stateOf } from '../runtime/resource.js';
import { finishOf } from '../runtime/tasks.js';
import { identityOf, isSameDevice } from './identity.js';

const os = builtin('node:os');

/** @param {import('./export-process.js').ExportOrder} order */
async function exportBinary({ device: wanted, text, flags }) {
  prepareDrivers(true);
  const device = devices()
    .filter((one) => isSameDevice(identityOf(one), wanted))
    .slice(0, 1);
  const context = await createContext({ device });
  const { handle } = await nativeBuild({
    context: stateOf(context, ContextState).handle,
    devices: device,
    form: Form.SOURCE,
    step: Step.BUILD,
    flags,
    parts: [text],
  });
  const [binary] = await finishOf(native.exportBinaries(handle));
  process.send?.(new Uint8Array(binary));
}

os.setPriority(Math.max(os.getPriority(), os.constants.priority.PRIORITY_BELOW_NORMAL));
// A terminal's signal reaches the whole group, and the parent may still want to flush.
process.on('SIGINT', () => {});
process.on('disconnect', () => process.exit());
process.once('message', exportBinary);
