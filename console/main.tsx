import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Identity } from '../src/http/model.js';
import { currentIdentity, onLoggedOut } from './common/api.js';
import { Login } from './login.js';
import { Shell } from './shell.js';

type Visitor =
  { readonly kind: 'out'; readonly expired: boolean } | { readonly kind: 'in'; readonly identity: Identity };

function Console({ initial }: { readonly initial: Identity | undefined }): VNode {
  const [visitor, setVisitor] = useState<Visitor>(
    initial ? { kind: 'in', identity: initial } : { kind: 'out', expired: false },
  );
  useEffect(() => onLoggedOut((expired) => setVisitor({ kind: 'out', expired })), []);
  if (visitor.kind === 'in') return <Shell identity={visitor.identity} />;
  return <Login expired={visitor.expired} onLogin={(identity) => setVisitor({ kind: 'in', identity })} />;
}

document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
render(<Console initial={await currentIdentity()} />, document.body);
