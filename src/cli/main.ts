#!/usr/bin/env node
import { describeFailure } from './failure.js';
import { createProgram } from './program.js';

try {
  await createProgram().parseAsync();
} catch (error) {
  process.stderr.write(describeFailure(error));
  process.exitCode = 1;
}
