#!/usr/bin/env node
import { describeFailure } from './failure.js';
import { createProgram } from './program.js';

// As with other commands, a reader that stops early, such as `head`, ends this one without a word.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit(1);
});

try {
  await createProgram().parseAsync();
} catch (error) {
  // A pooled connection whose login failed would keep the process alive until PostgreSQL hung up.
  process.stderr.write(describeFailure(error), () => process.exit(1));
}
