// Importing a built-in module also loads all that it offers lazily, which would add several
// milliseconds to every start.
/** @type {typeof process.getBuiltinModule} */
export const builtin = process.getBuiltinModule;
