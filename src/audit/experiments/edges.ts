/** What all groups share. Each population is padded until the target is most likely to change the path that is taken. */
import type { Observation } from '../model.js';
import { AT_THE_BOUND, withBars } from './cells.js';
import { alone, type Case, people, untilShown } from './plays.js';

const BY_TAG = 'person GROUP BY tag';
const LARGE_GROUP = people(200, { tag: 'large', x: 1 });
const IN_SMALL = (cell: string): string => `CASE WHEN tag = 'small' THEN ${cell} END`;

const price = (observation: Observation): number => Number(observation.at(-1));
const saysHidden = (observation: Observation): number => Number(observation.at(-2) !== 0);
const isLarge = ([first]: Observation): number => Number(Number(first) > 1e5);

export const EDGES: readonly Case[] = [
  {
    name: 'a table at its threshold',
    others: [],
    target: [{}],
    edge: untilShown(people(63, {})),
    ...alone(['count(*)']),
  },
  {
    name: 'a table that is barely counted twice',
    others: people(20, {}),
    target: [{}],
    edge: { padding: people(255, {}), reading: price },
    ...alone(['count(*)']),
  },
  {
    name: 'a group that barely needs another round',
    others: [...people(600, { tag: 'large' }), ...people(25, { tag: 'small' })],
    target: [{ tag: 'small' }],
    edge: { padding: people(63, { tag: 'small' }), reading: price },
    ...alone([IN_SMALL('1')], BY_TAG),
  },
  {
    name: 'hidden units that are barely noticed',
    others: LARGE_GROUP,
    target: [{ tag: 'target' }],
    edge: { padding: people(63, (index) => ({ tag: `${index}` })), reading: saysHidden },
    ...alone(['1'], BY_TAG),
  },
  {
    name: '16 groups at their threshold, the target in all',
    others: [],
    target: [{ kinds: 16 }],
    edge: { padding: people(63, { kinds: 16 }), reading: ([, rows]) => Number(rows) },
    ...alone(['kind'], 'purchase GROUP BY kind'),
  },
  {
    name: 'a public key that only the target has',
    ...AT_THE_BOUND,
    ...alone(['CASE WHEN is_target THEN count(*) END'], 'person GROUP BY is_target'),
  },
  {
    name: 'a band that barely shows',
    others: LARGE_GROUP,
    target: [{ x: 1e6 }],
    edge: { padding: people(127, { x: 1e6 }), reading: isLarge },
    ...alone(withBars('sum(x)')),
  },
  {
    name: 'a group that barely stands apart from the pool',
    others: [...LARGE_GROUP, ...people(30, { tag: 'small', x: 1 })],
    target: [{ tag: 'small', x: 1e6 }],
    edge: { padding: people(63, { tag: 'small', x: 1e6 }), reading: isLarge },
    ...alone(withBars('sum(x)').map(IN_SMALL), BY_TAG),
  },
  {
    name: 'an avg that is barely centred',
    others: people(200, { x: 1000 }),
    target: [{ x: 1 }],
    edge: { padding: people(63, { x: 1 }), reading: price },
    ...alone(withBars('avg(x)')),
  },
  {
    name: 'rows above an avg that the target lowers',
    ...AT_THE_BOUND,
    target: [{ x: 64 }],
    ...alone(['count(*)'], 'person WHERE x > (SELECT avg(x) FROM person)'),
  },
  {
    name: 'rows at a max that the target raises',
    ...AT_THE_BOUND,
    ...alone(['count(*)'], 'person WHERE x >= (SELECT max(x) FROM person)'),
  },
];
