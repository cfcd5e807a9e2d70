import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Identity } from '../src/http/model.js';
import { currentIdentity, onLoggedOut } from './common/api.js';
import { Login } from './login.js';
import { Shell } from './shell.js';

function Console({ initial }: { readonly initial: Identity | undefined }): VNode {
  const [identity, setIdentity] = useState(initial);
  const [expired, setExpired] = useState(false);
  const [logins, setLogins] = useState(0);
  useEffect(
    () =>
      onLoggedOut((hasExpired) => {
        setExpired(hasExpired);
        if (!hasExpired) setIdentity(undefined);
      }),
    [],
  );

  function enter(user: Identity): void {
    setIdentity(user);
    setExpired(false);
    setLogins(logins + 1);
  }

  // The pages wait behind the login form, so that the same user finds their results as they left them.
  return (
    <>
      <div hidden={expired}>{identity && <Shell key={identity.user} identity={identity} logins={logins} />}</div>
      {(expired || !identity) && <Login expired={expired} onLogin={enter} />}
    </>
  );
}

document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
render(<Console initial={await currentIdentity()} />, document.body);
