#!/usr/bin/env node
import { describeFailure } from './failure.js';
import { createProgram } from './program.js';

try {
  await createProgram().parseAsync();
} catch (error) {
  // A pooled connection whose login failed would keep the process alive until PostgreSQL hung up.
  process.stderr.write(describeFailure(error), () => process.exit(1));
}
