import type { StatementRun } from '../measure/statement-run.js';
import type { Binding, Program } from '../rewriter/stages/model.js';
import { describeSettings } from '../settings/check.js';
import type { SessionState } from '../settings/model.js';
import { arrayParameter } from '../sql/arrays.js';
import { wordsOf } from '../sql/printed.js';
import { TypeOid } from '../sql/values.js';
import type { Answer } from './model.js';

export function linesAsAnswer(lines: readonly string[]): Answer {
  const text = arrayParameter(
    { oid: TypeOid.text, array: TypeOid.textArray },
    lines.map((line) => Buffer.from(line)),
  );
  return {
    finish: { sql: 'SELECT pg_catalog.unnest($1::pg_catalog.text[]) AS "QUERY PLAN"', parameters: [text] },
    notices: [],
  };
}

export function settingsLine({ settings, admin }: SessionState): string {
  return `Settings: ${describeSettings(settings, admin)
    .map(([name, value]) => `${name} = ${value}`)
    .join(', ')}`;
}

/** Made from the statement and the policy alone: Postgres's own plan would show row estimates. */
export function describeProgram(program: Program, run: StatementRun, session: SessionState): string[] {
  const { stages, constants, notes, finish } = program;
  const meaningOf = (binding: Binding): string | undefined => {
    if ('secret' in binding) return 'a secret that shuffles rows before they are sorted';
    if ('constant' in binding) return constants[binding.constant]?.sql;
    const what =
      'key' in binding
        ? `key ${binding.key + 1}`
        : `${binding.part} of ${notes[binding.stage]?.cellNames[binding.cell]}`;
    return `${what} from measure ${binding.stage + 1}`;
  };
  const placeholders = (bindings: readonly Binding[], reserved: number): string[] =>
    bindings.map((binding, index) => `  $${reserved + index + 1} = ${meaningOf(binding)}`);
  return [
    ...stages.flatMap(({ measurement, bindings }, index) => [
      `Measure ${index + 1}, on the service connection`,
      ...(notes[index]?.unitPaths ?? []).map((path) => `  Unit path: ${path}`),
      `  Noised: ${notes[index]?.cellNames.join(', ') || 'group keys only'}`,
      ...run.describe(measurement).flatMap(folded),
      ...placeholders(bindings, 0),
    ]),
    'Finish, on your connection',
    ...folded(finish.sql),
    ...placeholders(finish.bindings, program.parameterTypes.length),
    settingsLine(session),
  ];
}

const WIDTH = 110;

/** Breaks SQL into indented lines at spaces outside quotes. */
function folded(sql: string): string[] {
  const lines: string[] = [];
  for (const word of wordsOf(sql)) {
    const line = lines.at(-1);
    if (
      line === undefined ||
      line.length + word.length > WIDTH ||
      (/^(FROM|WHERE|GROUP)$/.test(word) && !/(ROWS|DISTINCT|WITHIN)$/.test(line))
    )
      lines.push(`    ${word}`);
    else lines[lines.length - 1] = `${line} ${word}`;
  }
  return lines;
}
