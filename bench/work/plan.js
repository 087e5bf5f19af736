// The rows of the work benchmark. ours.js, reference.c and reference.py each do them.
const [KiB, MiB] = [2 ** 10, 2 ** 20];
const TINY = 512;

const sizeName = (bytes) =>
  bytes < KiB ? `${bytes} B` : bytes < MiB ? `${bytes / KiB} KiB` : `${bytes / MiB} MiB`;

/**
 * `wait` is 'each' or 'last'. `check` is where the result lies, and what it must hold: the 'count'
 * of the steps, the 'source' array, that plus one ('next'), or the 'pattern' of a fill.
 */
const row = (title, step, wait, check = 'x count', bytes = TINY) => ({
  title,
  step,
  wait,
  check,
  bytes,
});
const sized = (title, step, check, sizes) =>
  sizes.map((bytes) => row(`${title}, ${sizeName(bytes)}`, step, 'each', check, bytes));
const batched = (title, step, check) =>
  row(`${title}, 4 KiB, batched`, step, 'last', check, 4 * KiB);

const SMALL_AND_LARGE = [4 * KiB, 32 * MiB];
const TEMPORARIES = [64 * KiB, 4 * MiB, 64 * MiB];

export const ROWS = [
  row('launch, batched', 'launch', 'last'),
  row('mixed kernels and sizes, batched', 'mixed', 'last'),
  row('keyed and vector arguments, batched', 'keyed', 'last'),
  row('chain across two queues', 'chain', 'last'),
  row('chain on an out-of-order queue', 'chainUnordered', 'last'),
  row('8 queues, batched', 'queues', 'last', 'parts count'),
  row('8 workers, 500 launches each', 'workers', 'each', 'workers count'),
  row('launch', 'launch', 'each'),
  ...sized('request', 'request', 'target next', [64 * KiB, MiB, 8 * MiB, 64 * MiB]),
  row('64 requests at once, 64 KiB', 'requests', 'each', 'target next', 64 * KiB),
  ...sized('zeroed temporary and launch', 'temporary', 'x count', TEMPORARIES),
  ...sized('fill and launch', 'refill', 'x count', TEMPORARIES),
  ...sized('write', 'write', 'x source', [4 * KiB, MiB, 128 * MiB]),
  batched('write', 'write', 'x source'),
  ...sized('read', 'read', 'target source', [4 * KiB, MiB, 128 * MiB]),
  ...sized('write, host array', 'writePinned', 'x source', [128 * MiB]),
  ...sized('read, host array', 'readPinned', 'pinned source', [128 * MiB]),
  ...sized('write a rectangle', 'writeRect', 'x source', SMALL_AND_LARGE),
  ...sized('read a rectangle', 'readRect', 'target source', SMALL_AND_LARGE),
  batched('copy', 'copy', 'x source'),
  ...sized('copy', 'copy', 'x source', [32 * MiB]),
  ...sized('copy a rectangle', 'copyRect', 'x source', SMALL_AND_LARGE),
  batched('fill', 'fill', 'x pattern'),
  ...sized('fill', 'fill', 'x pattern', [32 * MiB]),
  ...sized('map and unmap', 'map', 'x count', SMALL_AND_LARGE),
  ...sized('write an image', 'writeImage', 'image source', SMALL_AND_LARGE),
  ...sized('read an image', 'readImage', 'target source', SMALL_AND_LARGE),
  ...sized('copy an image', 'copyImage', 'image source', SMALL_AND_LARGE),
  ...sized('fill an image', 'fillImage', 'image pattern', SMALL_AND_LARGE),
  ...sized('new image and sampler, launch', 'newImage', 'x count', [4 * KiB, 4 * MiB]),
  row('SVM launch, batched', 'launchSvm', 'last', 'svm count'),
  ...sized('SVM map and unmap', 'mapSvm', 'svm count', SMALL_AND_LARGE),
  ...sized('new SVM and launch', 'newSvm', 'x count', [64 * KiB]),
  row('new sub-buffer and launch', 'subBuffer', 'each'),
  row('new queue and launch', 'newQueue', 'each'),
  row('user event and launch', 'userEvent', 'each'),
  row('launch, barrier and marker', 'markers', 'each'),
  row('migrate and launch', 'migrate', 'each'),
];

/** One argument for each row, with a new shape of about its size: width times height ints. */
export const planOf = (rows) =>
  rows.map(({ step, wait, check, bytes }) => {
    const ints = (bytes / 4) * (0.9 + Math.random() / 5);
    const width = 16 * Math.ceil((Math.sqrt(ints) * (0.5 + Math.random())) / 16);
    return `${step} ${wait} ${check} ${width} ${Math.round(ints / width)}`;
  });
