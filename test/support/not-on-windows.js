// The tests that are skipped on Windows, by a part of their title.

const NEED_POSIX = [
  // Signals, users and file modes.
  'still runs a SIGTERM handler',
  'catches the same signals',
  'keeps a signal handler',
  'for a user who can write neither',
  'the scratch folders of live ones',
  // Removing a folder that is in use.
  'after a cleaner has emptied',
  // /proc, and programs such as sh and cc.
  'opens no driver when it is loaded',
  'ends the thread of a queue',
  'explains OPENCL_NO_LOADER (has no',
  'shows progress on a terminal',
  'rejects what PoCL cannot compile',
  "as the C compiler's preprocessor names them",
  // The order of V8's own output.
  "neither sets V8's flags",
];

// It makes no symbolic links. The driver is a Linux library there, which sees neither a child's
// variables nor its stdout, and cannot search a Windows folder.
const NEED_MORE_THAN_WINE = [
  'where a link, a header and a variable all change',
  "with a driver's own option variable",
  'explains OPENCL_NO_PLATFORM',
  'says what to install',
  'a driver that fails to load',
  "gives all of a kernel's printf",
  'where the time or an include cannot be known',
  'are left to the compiler',
  // Node cannot connect to a local port.
  'warms a volume, and serves from it',
  // These look at the functions that PoCL has loaded.
  'a warm start on PoCL has the functions',
  'a warm start on PoCL compiles nothing',
  'a warm start on PoCL gives a shape',
  'a warm start on PoCL keeps its options',
];

export const runsOnWindows = (title) =>
  ![...NEED_POSIX, ...NEED_MORE_THAN_WINE].some((part) => title.includes(part));
