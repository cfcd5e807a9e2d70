/** Address prefixes. Positions: IPv4, then IPv6 from the next power of two, then NULL. */
import { displayName } from '../../catalog/names.js';
import type { Cdf } from '../../mechanisms/trees/cdf-fit.js';
import { cellStarts } from '../../mechanisms/trees/cdf.js';
import { anyOf, span, type Gate, type Span } from '../../mechanisms/trees/gate.js';
import type { InetTree } from '../model.js';
import { unsupported } from '../refusals.js';
import type { Branch, Domain, Operator, TreeView } from './model.js';
import { nullGroups, occupiedBlocks, rootBranch, spanBranch, spanPredicate, spansBetween } from './spans.js';

interface Family {
  readonly start: number;
  /** The longest prefix that is counted. */
  readonly bits: number;
  /** The length of a whole address. */
  readonly length: 32 | 128;
}

interface Prefix extends Span {
  readonly family: Family;
  readonly bits: number;
}

const BITS_PER_BRANCH = 4;

function addressText({ start, bits, length }: Family, position: number): string {
  const hex = (BigInt(position - start) << BigInt(length - bits)).toString(16).padStart(length / 4, '0');
  if (length === 32) return Buffer.from(hex, 'hex').join('.');
  const groups = hex.match(/.{4}/g)!.map((group) => parseInt(group, 16).toString(16));
  return `${groups.slice(0, groups.findLastIndex((group) => group !== '0') + 1).join(':')}::`;
}

function prefixAt(family: Family, position: number, bits: number): Prefix {
  const width = 2 ** (family.bits - bits);
  const from = Math.min(position - (position % width), family.start + 2 ** family.bits - width);
  return { family, bits, from, to: from + width };
}

const prefixText = ({ family, from, bits }: Prefix): string => `${addressText(family, from)}/${bits}`;

export function inetDomain({ name, columns, ipv4Bits, ipv6Bits }: InetTree, tree: number): Domain {
  const column = displayName(columns[0]!);
  const half = 2 ** Math.max(ipv4Bits, ipv6Bits);
  const ipv4: Family = { start: 0, bits: ipv4Bits, length: 32 };
  const ipv6: Family = { start: half, bits: ipv6Bits, length: 128 };
  const [nullAt, size] = [2 * half, 2 * half + 1];
  const familyAt = (position: number): Family => (position < half ? ipv4 : ipv6);
  const endOf = ({ start, bits }: Family): number => start + 2 ** bits;
  const underText = (prefix: Prefix): string => `${column} <<= '${prefixText(prefix)}'`;

  /** From Postgres's binary form: family, mask length, a flag, the address's length, and the address. */
  function read(bytes: Buffer): { family: Family; mask: number; position: number; exact: boolean } {
    const family = bytes[3] === 4 ? ipv4 : ipv6;
    const address = BigInt(`0x${bytes.toString('hex', 4)}`);
    const dropped = BigInt(family.length - family.bits);
    const kept = address >> dropped;
    return { family, mask: bytes[1]!, position: family.start + Number(kept), exact: kept << dropped === address };
  }

  function compare(operator: Operator, hex: string): Gate {
    const { family, mask, position, exact } = read(Buffer.from(hex, 'hex'));
    const whole = mask === family.length;
    if (operator === 'strictly under' && whole) return false;
    if (operator.includes('under') && mask <= family.bits) {
      const { from, to } = prefixAt(family, position, mask);
      return span(tree, from, to);
    }
    if (whole && exact && operator === '<') return span(tree, 0, position);
    if (whole && exact && operator === '>=') return span(tree, position, nullAt);
    if (whole && family.bits === family.length) {
      return span(
        tree,
        operator === '<=' ? 0 : position + Number(operator === '>'),
        operator === '>' ? nullAt : position + 1,
      );
    }
    throw unsupported(
      `tree "${name}" counts prefixes of up to ${ipv4Bits} bits for IPv4 and ${ipv6Bits} for IPv6`,
      `Ask about such a prefix, as in ${underText(prefixAt(ipv4, 0, 0))}.`,
    );
  }

  function view(cdf: Cdf): TreeView {
    const branch = (prefix: Prefix): Branch => {
      const { family, from, to } = prefix;
      const bits = Math.min(family.bits, prefix.bits + BITS_PER_BRANCH);
      const starts = (): number[] => (bits > prefix.bits ? cellStarts(from, to, 2 ** (family.bits - bits)) : []);
      return spanBranch(cdf, tree, prefix, {
        label: prefixText(prefix),
        predicate: () => underText(prefix),
        children: () => starts().map((start) => branch(prefixAt(family, start, bits))),
      });
    };
    // No address has a position between the end of its family and the start of what follows.
    const usable = (position: number): number =>
      position < endOf(familyAt(position)) || position >= nullAt ? position : familyAt(position).start + half;
    const range = ({ from, to }: Span, label = ''): Branch => {
      const part = { from: usable(from), to: usable(to) };
      const edge = (position: number): string => `'${addressText(familyAt(position), position)}'`;
      return spanBranch(cdf, tree, part, { label, predicate: () => spanPredicate(column, part, nullAt, edge) });
    };
    const families = [ipv4, ipv6];
    return {
      root: rootBranch(cdf, () => [
        ...families.map((family) => branch(prefixAt(family, family.start, 0))),
        range({ from: nullAt, to: size }, 'NULL'),
      ]),
      groups([key, ...others]) {
        const bits = key?.depth;
        if (bits === undefined || others.length > 0 || bits > Math.max(ipv4Bits, ipv6Bits)) return undefined;
        const prefixes = families
          .filter((family) => bits <= family.bits)
          .flatMap((family) =>
            occupiedBlocks(cdf, prefixAt(family, family.start, 0), 2 ** (family.bits - bits)).map((start) =>
              prefixAt(family, start, bits),
            ),
          );
        const groups = prefixes.map((prefix) => ({
          values: [prefixText(prefix)],
          gate: span(tree, prefix.from, prefix.to),
        }));
        return { groups: [...groups, ...nullGroups(cdf, tree)] };
      },
      cover: (atoms) =>
        spansBetween(atoms, size)
          .filter(({ from, to }) => usable(from) < usable(to))
          .map((part) => range(part)),
      // A prefix with a quarter of the units holds one of the quartiles.
      halves: () =>
        [0.25, 0.5, 0.75].flatMap((share) => {
          const position = Math.min(nullAt - 1, cdf.positionOf(share * cdf.below(size)));
          const family = familyAt(position);
          return cellStarts(0, family.bits + 1, 1).map((bits) => branch(prefixAt(family, position, bits)));
        }),
    };
  }

  return {
    plan: 'order',
    size,
    forms: `${column} <<= '10.0.0.0/8', comparisons with addresses, ${column} IS NULL and GROUP BY pacsql.ancestor(${column}, bits)`,
    operand: () => ({
      cast: 'pg_catalog.inet',
      text: (sql) => `pg_catalog.encode(pg_catalog.inet_send(${sql}), 'hex')`,
    }),
    condition: (_, operator, values) => anyOf(values.map((hex) => compare(operator, hex))),
    isNull: () => span(tree, nullAt, size),
    key: (sql) => `inet_send(${sql})`,
    position: (key) => (key ? read(key).position : nullAt),
    enclosing({ from, to }) {
      const family = familyAt(from);
      const holding = cellStarts(0, family.bits + 1, 1)
        .map((bits) => prefixAt(family, from, bits))
        .findLast((prefix) => prefix.to >= to);
      if (!holding) return { from: 0, to: nullAt, predicate: `${column} IS NOT NULL` };
      return { from: holding.from, to: holding.to, predicate: underText(holding) };
    },
    only: (position) => underText(prefixAt(familyAt(position), position, familyAt(position).bits)),
    view: (marginal) => view(marginal as Cdf),
  };
}
