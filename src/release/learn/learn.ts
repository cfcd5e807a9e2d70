/** LEARN PRIVATE ...: reads the source, pays, and returns the rule as a SQL predicate. */
import type { Privacy } from '../../mechanisms/trees/budget.js';
import { textParameter, TypeOid, type Statement } from '../../sql/values.js';
import type { Work } from '../command.js';
import { withSource, type Source } from '../source.js';
import { noiseFor, recordSpending } from '../spending.js';
import type { Lesson } from './lessons.js';
import { learnPredicate } from './rules.js';
import { learnSplit } from './split.js';

export const RULE_SHAPE = 'SELECT NULL::pg_catalog.text AS rule WHERE false';

export async function learnRule(lesson: Lesson, source: Source, privacy: Privacy, work: Work): Promise<Statement> {
  const noise = noiseFor(work);
  const isArray = source.columns.map(([column]) => column!.type.category === 'A');
  const predicate = await withSource(source, work, (reading) =>
    lesson.kind === 'split'
      ? learnSplit(lesson, { ...reading, isArray }, privacy, noise)
      : learnPredicate(lesson, reading, privacy, noise),
  );
  const purpose = `LEARN PRIVATE ${lesson.kind.toUpperCase()} ON ${source.relation.display}`;
  await recordSpending(work, source.unitTable, purpose, privacy);
  return { sql: 'SELECT $1 AS rule', parameters: [textParameter(TypeOid.text, predicate)] };
}
