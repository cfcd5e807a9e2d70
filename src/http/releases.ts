/** Private releases over HTTP. Every request runs as its user, through the proxy, and so has that user's rights. */
import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import type { Branch } from '../release/domains/model.js';
import type { ReleaseDocument } from '../release/model.js';
import { ReleaseCache, type OpenedRelease } from '../release/opened.js';
import { TokenCursor } from '../sql/cursor.js';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { errorOf, isSqlError } from './errors.js';
import { connectionOf } from './login.js';
import type {
  Answer,
  AnswerBatch,
  QuestionBatch,
  ReleaseDescription,
  ReleaseListing,
  TreeDescription,
  TreeNode,
  TreePage,
} from './releases-model.js';
import { BROWSE, DESCRIBE, EXPORT, LIST, MAX_CHILDREN, QUERY } from './releases-schemas.js';

type Named<More = object> = { Params: { name: string } } & More;
type ListedRow = Omit<ReleaseListing, 'builtAt' | 'builtBy' | 'units'> & {
  built_at: string;
  built_by: string;
  units: string;
};

/** Reads the name as SQL would, and quotes it again. */
function sqlName(request: FastifyRequest<Named>): string {
  const cursor = new TokenCursor(request.params.name);
  const { schema, name } = cursor.qualifiedName();
  cursor.expectEnd();
  return schema === undefined ? quoteName(name) : `${quoteName(schema)}.${quoteName(name)}`;
}

async function list(request: FastifyRequest): Promise<ReleaseListing[]> {
  const { rows } = await connectionOf(request).query<ListedRow>('SHOW PRIVATE RELEASES');
  return rows.map(({ built_at, built_by, units, ...row }) => ({
    ...row,
    units: Number(units),
    builtAt: built_at,
    builtBy: built_by,
  }));
}

function notFound(what: string): Refusal {
  return new Refusal(`no such ${what}`, { sqlstate: SqlState.undefinedObject });
}

async function describe(request: FastifyRequest<Named>): Promise<ReleaseDescription> {
  const { rows } = await connectionOf(request).query<TreeDescription & { release: string; tree: string }>(
    `SHOW PRIVATE RELEASE ${sqlName(request)}`,
  );
  const listed = (await list(request)).find(({ name }) => name === rows[0]?.release);
  if (!listed) throw notFound('release');
  return { ...listed, trees: rows.map((row) => ({ ...row, name: row.tree })) };
}

async function documentOf(request: FastifyRequest<Named>): Promise<ReleaseDocument> {
  const { rows } = await connectionOf(request).query<{ release: ReleaseDocument }>(
    `SHOW PRIVATE RELEASE ${sqlName(request)} JSON`,
  );
  return rows[0]!.release;
}

/** A node's id lists the way down to it, as `.2.0`. */
function browse(release: OpenedRelease, treeName: string, id: string): TreePage {
  let branch = release.trees.find(({ name }) => name === treeName)?.view.root;
  if (!branch) throw notFound('tree');
  for (const step of id.split('.').slice(1)) branch = branch?.children()[Number(step)];
  if (!branch) throw notFound('node');
  const nodeOf = (shown: Branch, ownId: string): TreeNode => ({
    id: ownId,
    label: shown.label,
    predicate: shown.predicate(),
    ...release.count(shown.gate()),
    hasChildren: shown.children().length > 0,
  });
  const largest = [...branch.children().entries()].sort(([, a], [, b]) => b.weight - a.weight).slice(0, MAX_CHILDREN);
  return {
    node: nodeOf(branch, id),
    children: largest.sort(([a], [b]) => a - b).map(([step, child]) => nodeOf(child, `${id}.${step}`)),
  };
}

async function ask(request: FastifyRequest<Named>, release: string, where: string): Promise<Answer> {
  const cursor = new TokenCursor(where);
  const condition = cursor.textUntil();
  cursor.expectEnd();
  const { rows } = await connectionOf(request).query<Record<keyof Answer, string>>(
    `SELECT count(*), pacsql.stderr(count(*)), pacsql.low(count(*)), pacsql.high(count(*))
     FROM ${release} WHERE (${condition || 'true'})`,
  );
  const { count, stderr, low, high } = rows[0]!;
  return { count: Number(count), stderr: Number(stderr), low: Number(low), high: Number(high) };
}

async function askAll(request: FastifyRequest<Named<{ Body: QuestionBatch }>>): Promise<AnswerBatch> {
  const { name } = await describe(request);
  const answers: AnswerBatch['answers'][number][] = [];
  for (const { where = '' } of request.body.questions) {
    try {
      answers.push(await ask(request, name, where));
    } catch (error) {
      if (!isSqlError(error)) throw error;
      // A position would point into the SELECT around the condition.
      answers.push({ error: { ...errorOf(error), position: undefined } });
    }
  }
  return { answers };
}

export const releaseRoutes: FastifyPluginAsync = async (app) => {
  const cache = new ReleaseCache();

  app.get('/releases', { schema: LIST }, async (request) => ({ releases: await list(request) }));

  app.get<Named>('/releases/:name', { schema: DESCRIBE }, describe);

  app.get<Named<{ Params: { tree: string }; Querystring: { node?: string } }>>(
    '/releases/:name/trees/:tree',
    { schema: BROWSE },
    async (request) => {
      const { build } = await describe(request);
      return browse(await cache.open(build, () => documentOf(request)), request.params.tree, request.query.node ?? '');
    },
  );

  app.post<Named<{ Body: QuestionBatch }>>('/releases/:name/query', { schema: QUERY }, askAll);

  app.get<Named>('/releases/:name/export', { schema: EXPORT }, async (request, reply) => {
    const document = await documentOf(request);
    const file = `${document.name.replace(/[^\w.-]+/g, '_')}.json`;
    return reply.header('content-disposition', `attachment; filename="${file}"`).send(document);
  });
};
