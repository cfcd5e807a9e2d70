import { Refusal, SqlState } from '../sql/refusal.js';

/** Postgres ignores case and punctuation in the name of an encoding. */
function encodingKey(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, '');
}

/** Refuses the values under which Postgres would read a statement's bytes otherwise than the proxy does. */
export function checkTextSetting(name: string, value: string, serverEncoding: string): void {
  if (name === 'client_encoding') {
    const encoding = encodingKey(value);
    // SQL_ASCII means no conversion, which is harmless where none is needed.
    const unconverted = encoding === 'sqlascii' && ['UTF8', 'SQL_ASCII'].includes(serverEncoding);
    if (encoding === 'utf8' || encoding === 'unicode' || unconverted) return;
    throw unsupported(name, value, 'Use UTF8, for instance with PGCLIENTENCODING=UTF8.');
  }
  if (name === 'standard_conforming_strings' && !/^(on|t(r(ue?)?)?|y(es?)?|1)$/i.test(value)) {
    throw unsupported(name, value, "Leave it on, and write E'...' for a string with backslash escapes.");
  }
}

function unsupported(name: string, value: string, hint: string): Refusal {
  return new Refusal(`pacsql does not support ${name} = ${value}`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'The proxy and Postgres could then read one statement in two ways.',
    hint,
  });
}
