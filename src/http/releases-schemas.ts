/** What Fastify checks, and what the OpenAPI description is made from. */
import type { FastifySchema } from 'fastify';

const MAX_QUESTIONS = 1000;
export const MAX_CHILDREN = 500;

const text = { type: 'string' };
const textOrNull = { type: ['string', 'null'] };
const number = { type: 'number' };
const whole = { type: 'integer' };
const listOf = (items: object): object => ({ type: 'array', items });
const record = (properties: Record<string, object>): object => ({
  type: 'object',
  required: Object.keys(properties),
  properties,
});

const name = { ...text, description: 'The release as listed, such as public.traffic. The schema may be left out.' };
const estimate = { count: whole, low: whole, high: whole };
const release = {
  name: text,
  source: text,
  unit: text,
  pick: { ...textOrNull, description: 'Which row stands for a unit that has several.' },
  trees: listOf(text),
  epsilon: number,
  delta: number,
  units: { ...whole, description: 'The noised number of privacy units.' },
  seeded: { type: 'boolean', description: 'Built under a privacy_seed, and so not private from those who know it.' },
  builtAt: { ...text, format: 'date-time' },
  builtBy: text,
  build: { ...text, description: 'Changes with every refresh.' },
};
const tree = record({
  name: text,
  kind: { ...text, enum: ['hierarchy', 'path', 'ltree', 'range', 'inet', 'parent'] },
  columns: listOf(text),
  definition: text,
  plan: { ...text, enum: ['levels', 'order'] },
  balanced: {
    ...textOrNull,
    description: 'A predicate certified to hold for a quarter to three quarters of the units.',
  },
});
const node = record({ id: text, label: text, predicate: text, ...estimate, hasChildren: { type: 'boolean' } });

function route(summary: string, answer: object, request: FastifySchema = { params: record({ name }) }): FastifySchema {
  return {
    summary,
    tags: ['releases'],
    ...request,
    response: { 200: { description: summary, ...answer }, '4xx': { $ref: 'Error#' } },
  } as FastifySchema;
}

export const LIST = route('The releases that you may read', record({ releases: listOf(record(release)) }), {});

export const DESCRIBE = route('One release and its trees', record({ ...release, trees: listOf(tree) }));

export const BROWSE = route(
  `A node of a tree and its ${MAX_CHILDREN} largest children`,
  record({ node, children: listOf(node) }),
  {
    params: record({ name, tree: text }),
    querystring: {
      type: 'object',
      properties: { node: { ...text, pattern: '^(\\.\\d{1,9})*$', description: "A node's id. Without it, the root." } },
    },
  },
);

export const QUERY = route(
  'A count with its standard error and 95% bounds, or an error, for each question',
  record({ answers: listOf({ anyOf: [record({ ...estimate, stderr: number }), { $ref: 'Error#' }] }) }),
  {
    params: record({ name }),
    body: record({
      questions: {
        ...listOf({
          type: 'object',
          propertyNames: { enum: ['where'] },
          properties: { where: { ...text, description: 'A SQL condition on the trees. Without it, all units.' } },
        }),
        maxItems: MAX_QUESTIONS,
      },
    }),
  },
);

export const EXPORT = route('All that is stored of a release', {
  ...record({ format: { ...text, enum: ['pacsql-release'] }, version: whole, name: text, build: text }),
  additionalProperties: true,
});
