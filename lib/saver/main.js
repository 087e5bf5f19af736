// The entry of the saver and of its jobs. They are one file, which a bundler can copy as it is.
import { dispatch } from './dispatch.js';
import { runJob } from './job.js';

const [role, ...args] = process.argv.slice(2);
(role === 'job' ? runJob : dispatch)(args);
