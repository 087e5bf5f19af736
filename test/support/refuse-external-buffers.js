// Makes the addon answer as it does under Electron, where it can make no view of its own memory.
const { dlopen } = process;
globalThis.refusedViews = 0;

process.dlopen = (addon, ...rest) => {
  dlopen(addon, ...rest);
  addon.exports.view = () => void globalThis.refusedViews++;
};
