import { State } from '../backend/resource.js';

/**
 * @import { Binder } from '../commands/arguments.js'
 * @import { Parameter } from '../compile/signatures.js'
 * @import { Program } from '../objects/program.js'
 */

export class KernelState extends State {
  static shown = ['name', 'parameters'];

  /** @type {Binder[] | undefined} */
  binders = undefined;
  /**
   * Tells the cache of a launch, for which the driver may have more code.
   * @type {import('../compile/native-build.js').AfterLaunch | undefined}
   */
  afterLaunch = undefined;

  /**
   * @param {number} handle
   * @param {Program} program
   * @param {string} name
   * @param {{ parameterCount: number, parameters: readonly Parameter[] | null, attributes?: string
   *   }} description
   */
  constructor(handle, program, name, { parameterCount, parameters, attributes }) {
    super('Kernel', handle);
    this.program = program;
    this.context = program.context;
    this.devices = program.devices;
    this.name = name;
    this.parameters = parameters;
    this.attributes = attributes;
    this.parameterCount = parameterCount;
  }
}
