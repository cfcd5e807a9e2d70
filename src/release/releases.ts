import type { TranslationContext } from '../ddl/translation.js';
import type { QueryEngine } from '../engine/model.js';
import type { Command, ReleaseServices } from './command.js';
import { readCommand } from './commands.js';
import { ReleaseCache } from './opened.js';
import { prepareQuestion } from './question/prepare.js';

/** `prepare` takes a SELECT that reads private releases and nothing private. */
export interface Releases extends QueryEngine {
  /** Undefined for any statement but CREATE PRIVATE RELEASE, REFRESH PRIVATE RELEASE and LEARN PRIVATE. */
  command(text: string, context: TranslationContext): Command | undefined;
}

export function createReleases(services: ReleaseServices): Releases {
  const cache = new ReleaseCache();
  return {
    prepare: (request) => prepareQuestion(request, cache),
    command: (text, context) => readCommand(text, context, services),
  };
}
