/** Reads CREATE, REFRESH and DROP PRIVATE MATERIALIZED VIEW, and SHOW PRIVATE VIEWS. */
import type { Catalog } from '../catalog/model.js';
import type { TranslationContext } from '../ddl/translation.js';
import type { Command, ReleaseServices } from '../release/command.js';
import { cursorIfOurs, PRIVACY_RANGES } from '../release/grammar.js';
import { invalid, withoutLocation } from '../release/refusals.js';
import type { Program } from '../rewriter/stages/model.js';
import type { QualifiedName, TokenCursor } from '../sql/cursor.js';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Statement, textParameter, TypeOid } from '../sql/values.js';
import { buildView, oidList, outdated } from './build.js';
import { DEFAULT_OPTIONS, type Options, type StoredView, type Target, type Work } from './model.js';
import { planView, sessionFor } from './plan.js';

type Reading = Omit<Command, 'run' | 'tag'> & { run(work: Work): Promise<Statement> };

const NOUN = 'PRIVATE MATERIALIZED VIEW';
const WITH = "[WITH (epsilon = 1, delta = 1e-6, max_age = '1 day')]";
const NOTHING: Statement = { sql: 'DO $$ BEGIN END $$', parameters: [] };
const LIST = 'SELECT * FROM pacsql.private_views()';

const nameLiteral = ({ schema, name }: QualifiedName): string =>
  quoteLiteral([schema ?? [], name].flat().map(quoteName).join('.'));

function readOptions(cursor: TokenCursor): Partial<Options> {
  const given: { -readonly [Name in keyof Options]?: Options[Name] } = {};
  if (!cursor.accept('with')) return given;
  cursor.list(() => {
    const { location } = cursor;
    const name = cursor.name();
    if (name !== 'epsilon' && name !== 'delta' && name !== 'max_age') {
      throw invalid(`unknown option "${name}"`, 'The options are epsilon, delta and max_age.', location);
    }
    if ((name === 'max_age' ? 'maxAge' : name) in given) throw invalid(`${name} is given twice`, undefined, location);
    cursor.expect('=');
    if (name === 'max_age') {
      cursor.accept('interval');
      given.maxAge = cursor.string();
      return;
    }
    const [[least, most], value] = [PRIVACY_RANGES[name], cursor.number()];
    if (value < least || value > most) {
      throw invalid(`${name} must be from ${least} to ${most}, not ${value}`, undefined, location);
    }
    given[name] = value;
  });
  return given;
}

/** Runs one of the functions of sql/views.sql that prepare a build, and gives its JSON. */
async function begin<Result>(
  { client, session }: Work,
  { maxAge }: Partial<Options>,
  call: Statement,
): Promise<Result> {
  if (session.hasUncommittedWrites) {
    throw new Refusal('cannot build a private materialized view in a transaction that has written', {
      sqlstate: SqlState.activeTransaction,
      detail: 'Private rows are read on another connection, which would not see your changes.',
      hint: 'COMMIT or ROLLBACK first.',
    });
  }
  await allRows(client, {
    sql: 'SELECT pacsql.check_age($1)',
    parameters: [textParameter(TypeOid.interval, maxAge ?? null)],
  });
  const [[json] = []] = await allRows(client, call);
  return JSON.parse(json?.toString() ?? 'null') as Result;
}

function creation(name: QualifiedName, mayExist: boolean, { shape, cubes }: Program, catalog: Catalog): Statement {
  const { rights } = catalog;
  const tables = cubes.tables.flatMap((oid) => catalog.relations.get(oid) ?? []);
  const isPrivate = ({ exposure }: (typeof tables)[number]): boolean => exposure.kind === 'private';
  const forAnalysts = tables
    .filter(isPrivate)
    .every((table) => rights.meets('pacsql_analyst', rights.toUse(table, 'whole')));
  return {
    sql: `SELECT pacsql.begin_view(COALESCE($1, pg_catalog.current_schema()), $2, $3, ${mayExist}, ${forAnalysts}, $4)`,
    parameters: [
      textParameter(TypeOid.name, name.schema ?? null),
      textParameter(TypeOid.name, name.name),
      textParameter(TypeOid.text, shape),
      oidList(tables.filter((table) => !isPrivate(table)).map(({ oid }) => oid)),
    ],
  };
}

function readCreate(cursor: TokenCursor): Reading {
  cursor.usage = `CREATE ${NOUN} [IF NOT EXISTS] name [APPEND BY column] ${WITH} AS query`;
  const mayExist = cursor.accept('if not exists');
  const name = cursor.qualifiedName();
  const appendBy = cursor.accept('append by') ? cursor.name() : undefined;
  const options = { ...DEFAULT_OPTIONS, ...readOptions(cursor) };
  cursor.expect('as');
  const { location } = cursor;
  const query = cursor.textUntil();
  if (query === '') throw cursor.syntaxError('a query');
  return {
    changesPolicy: true,
    async run(work) {
      const { schemas, locale } = work.session;
      const written = { ...options, query, appendBy, schemas, locale };
      const session = sessionFor(written, work.session);
      // With the query where it was written, an error points at the right place.
      const program = planView(' '.repeat(location) + query, work.catalog, session);
      if (program.parameterTypes.length > 0) throw invalid('a private materialized view cannot have parameters');
      const target = await begin<Target | null>(work, options, creation(name, mayExist, program, work.catalog));
      const recipe = { ...written, shape: program.shape };
      return target ? buildView({ target, recipe, program }, { ...work, session }, locale) : NOTHING;
    },
  };
}

function readRefresh(cursor: TokenCursor): Reading {
  cursor.usage = `REFRESH ${NOUN} name ${WITH}`;
  const sql = `SELECT pacsql.lock_view(${nameLiteral(cursor.qualifiedName())})`;
  const options = readOptions(cursor);
  return {
    changesPolicy: false,
    async run(work) {
      const previous = await begin<StoredView>(work, options, { sql, parameters: [] });
      const recipe = { ...previous.recipe, ...options };
      const session = sessionFor(recipe, work.session);
      try {
        const program = planView(recipe.query, work.catalog, session);
        if (program.shape !== recipe.shape) throw outdated(previous, 'The names or types of its columns have changed.');
        return await buildView(
          { target: previous, recipe, program, previous },
          { ...work, session },
          work.session.locale,
        );
      } catch (error) {
        throw withoutLocation(error);
      }
    },
  };
}

function readDrop(cursor: TokenCursor): Reading {
  cursor.usage = `DROP ${NOUN} [IF EXISTS] name [CASCADE]`;
  const mayBeMissing = cursor.accept('if exists');
  const name = nameLiteral(cursor.qualifiedName());
  const cascade = !cursor.accept('restrict') && cursor.accept('cascade');
  const sql = `CALL pacsql.drop_view(${mayBeMissing ? `pg_catalog.to_regclass(${name})` : name}, ${name}, ${cascade})`;
  return { changesPolicy: false, run: () => Promise.resolve({ sql, parameters: [] }) };
}

const READERS = { create: readCreate, refresh: readRefresh, drop: readDrop };

/** Undefined for any other statement. */
export function readViewCommand(
  text: string,
  { catalog, role }: TranslationContext,
  services: ReleaseServices,
): Command | undefined {
  const cursor = cursorIfOurs(text);
  if (cursor?.accept('show private views') || cursor?.accept('show private materialized views')) {
    cursor.expectEnd();
    return {
      tag: 'SHOW',
      changesPolicy: false,
      shape: LIST,
      run: () => Promise.resolve({ sql: LIST, parameters: [] }),
    };
  }
  const [verb, read] = Object.entries(READERS).find(([word]) => cursor?.accept(`${word} private materialized`)) ?? [];
  if (!cursor || !verb || !read) return undefined;
  if (!role.admin) {
    throw new Refusal(`permission denied to ${verb} a private materialized view`, {
      sqlstate: SqlState.insufficientPrivilege,
      detail: 'Each build spends privacy that no budget limits.',
      hint: 'Ask a member of pacsql_admin.',
    });
  }
  cursor.expect('view');
  const reading = read(cursor);
  cursor.expectEnd();
  const tag = `${verb.toUpperCase()} ${NOUN}`;
  return { ...reading, tag, run: (execution) => reading.run({ ...services, ...execution, catalog }) };
}
