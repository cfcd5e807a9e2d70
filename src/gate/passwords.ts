import type { AlterRoleStmt } from '@pgsql/types';
import type { Role } from '../catalog/model.js';
import { tokenIndex } from './extents.js';
import { denied, type Mask } from './model.js';

/** An analyst may not connect to PostgreSQL directly, so this is their only way to change their password. */
export function judgePasswordChange({ role: target = {}, options = [] }: AlterRoleStmt, login: Role): Mask[] {
  const [option, another] = options;
  const setsPassword = option && 'DefElem' in option && option.DefElem.defname === 'password' && option.DefElem.arg;
  const named = target.roletype === 'ROLESPEC_CSTRING';
  if (!setsPassword || another || (named && target.rolename !== login.name) || target.roletype === 'ROLESPEC_PUBLIC') {
    throw denied(
      'ALTER ROLE is not allowed for analysts',
      'An analyst may only change the password of their own login.',
      "Use psql's \\password, or ALTER ROLE CURRENT_USER PASSWORD '...'.",
    );
  }
  if (named || target.roletype === 'ROLESPEC_SESSION_USER') return [];
  // After SET ROLE, PostgreSQL would let a shared login take over the person's own.
  return [{ edits: (tokens) => [{ ...tokens[tokenIndex(tokens, target.location ?? 0)]!, text: 'SESSION_USER' }] }];
}
