import type { Catalog, Role } from '../catalog/model.js';
import { quoteName } from '../sql/quote.js';
import { Refusal } from '../sql/refusal.js';
import { ConnectionState } from '../wire/protocol.js';

/** The role of a user who may use the proxy. It is asked at login and again for every statement. */
export function admit(user: string, catalog: Catalog): Role {
  const role = catalog.roles.get(user);
  if (!role) {
    throw new Refusal(`role "${user}" may not use pacsql`, {
      sqlstate: ConnectionState.invalidAuthorization,
      detail: 'Only superusers and members of pacsql_admin or pacsql_analyst may.',
      hint: `Ask the DBA to run: GRANT pacsql_analyst TO ${quoteName(user)};`,
    });
  }
  if (role.revocations.length > 0) {
    throw new Refusal(`role "${user}" can reach private data without pacsql`, {
      sqlstate: ConnectionState.invalidAuthorization,
      detail: 'An analyst must hold no privilege on a private table.',
      hint: `Ask the DBA to run: ${role.revocations.map((sql) => sql.replace(/;?$/, ';')).join(' ')}`,
    });
  }
  return role;
}
