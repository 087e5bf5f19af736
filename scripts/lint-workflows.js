import { join } from 'node:path';
import { filesIn, run } from './run.js';
import { needCondaPackage } from './system-packages.js';

run(
  join(needCondaPackage('actionlint=1'), 'bin/actionlint'),
  filesIn('.github/workflows', /\.yml$/),
);
