/** Reads CREATE, REFRESH and DROP PRIVATE MATERIALIZED VIEW, and SHOW PRIVATE VIEWS. */
import type { Catalog, Relation } from '../catalog/model.js';
import type { TranslationContext } from '../ddl/translation.js';
import { restrictedAmong } from '../engine/grants.js';
import type { Command, ReleaseServices } from '../release/command.js';
import { cursorIfOurs, PRIVACY_RANGES } from '../release/grammar.js';
import { invalid, unsupported, withoutLocation } from '../release/refusals.js';
import type { Program } from '../rewriter/stages/model.js';
import type { QualifiedName, TokenCursor } from '../sql/cursor.js';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, oidList, type Statement, textParameter, TypeOid } from '../sql/values.js';
import { buildView, outdated } from './build.js';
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
async function begin<Result>({ client }: Work, { maxAge }: Partial<Options>, call: Statement): Promise<Result> {
  await allRows(client, {
    sql: 'SELECT pacsql.check_age($1)',
    parameters: [textParameter(TypeOid.interval, maxAge ?? null)],
  });
  const [[json] = []] = await allRows(client, call);
  return JSON.parse(json?.toString() ?? 'null') as Result;
}

const tablesOf = ({ cubes }: Program, { relations }: Catalog): Relation[] =>
  cubes.tables.flatMap((oid) => relations.get(oid) ?? []);
const isPrivate = ({ exposure }: Relation): boolean => exposure.kind === 'private';

/** A private table of the program that not every analyst may aggregate in whole. */
const restrictedIn = ({ cubes }: Program, catalog: Catalog): Relation | undefined =>
  restrictedAmong(cubes.tables, 'pacsql_analyst', catalog);

/** PostgreSQL's own statements may end like this. */
function readWithData(cursor: TokenCursor): void {
  if (!cursor.at('with no data')) return void cursor.accept('with data');
  throw unsupported('a private materialized view cannot be left empty', 'Leave out WITH NO DATA.');
}

function creation(name: QualifiedName, mayExist: boolean, program: Program, catalog: Catalog): Statement {
  const [{ shape }, tables] = [program, tablesOf(program, catalog)];
  const forAnalysts = restrictedIn(program, catalog) === undefined;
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

/** A query may itself begin with WITH and a table called `data`, but cannot end there. */
function queryText(cursor: TokenCursor): string {
  const { location } = cursor;
  const opening = cursor.accept('with') ? cursor.source(location, cursor.location) : '';
  return opening + cursor.textUntil('with data', 'with no data');
}

function readCreate(cursor: TokenCursor): Reading {
  cursor.usage = `CREATE ${NOUN} [IF NOT EXISTS] name [APPEND BY column] ${WITH} AS query`;
  const mayExist = cursor.accept('if not exists');
  const name = cursor.qualifiedName();
  const appendBy = cursor.accept('append by') ? cursor.name() : undefined;
  const options = { ...DEFAULT_OPTIONS, ...readOptions(cursor) };
  cursor.expect('as');
  const { location } = cursor;
  const query = queryText(cursor);
  readWithData(cursor);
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
  // No refresh keeps readers waiting.
  cursor.accept('concurrently');
  const sql = `SELECT pacsql.lock_view(${nameLiteral(cursor.qualifiedName())})`;
  const options = cursor.at('with data') || cursor.at('with no data') ? {} : readOptions(cursor);
  readWithData(cursor);
  return {
    changesPolicy: false,
    async run(work) {
      const previous = await begin<StoredView>(work, options, { sql, parameters: [] });
      const recipe = { ...previous.recipe, ...options };
      const session = sessionFor(recipe, work.session);
      try {
        const program = planView(recipe.query, work.catalog, session);
        if (program.shape !== recipe.shape) throw outdated(previous, 'The names or types of its columns have changed.');
        const restricted = previous.isForAnalysts && restrictedIn(program, work.catalog);
        if (restricted) {
          work.notice(
            `every analyst may read ${previous.table}, though not all may aggregate the whole of ${restricted.display}`,
          );
        }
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
  cursor.usage = `DROP ${NOUN} [IF EXISTS] name [, ...] [CASCADE]`;
  const mayBeMissing = cursor.accept('if exists');
  const names = cursor.series(() => nameLiteral(cursor.qualifiedName()));
  const cascade = !cursor.accept('restrict') && cursor.accept('cascade');
  return {
    changesPolicy: false,
    async run({ client }) {
      for (const name of new Set(names)) {
        const view = mayBeMissing ? `pg_catalog.to_regclass(${name})` : name;
        await allRows(client, { sql: `CALL pacsql.drop_view(${view}, ${name}, ${cascade})`, parameters: [] });
      }
      return NOTHING;
    },
  };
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
  const opens = (verb: string): boolean =>
    ['materialized', 'view'].some((word) => cursor?.at(`${verb} private ${word}`));
  const [verb, read] = Object.entries(READERS).find(([word]) => opens(word)) ?? [];
  if (!cursor || !verb || !read) return undefined;
  if (!role.admin) {
    throw new Refusal(`permission denied to ${verb} a private materialized view`, {
      sqlstate: SqlState.insufficientPrivilege,
      detail: 'Each build spends privacy that no budget limits.',
      hint: 'Ask a member of pacsql_admin.',
    });
  }
  cursor.expect(`${verb} private materialized view`);
  const reading = read(cursor);
  cursor.expectEnd();
  const tag = `${verb.toUpperCase()} ${NOUN}`;
  return { ...reading, tag, run: (execution) => reading.run({ ...services, ...execution, catalog }) };
}
