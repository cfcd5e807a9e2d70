import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Identity } from '../src/http/model.js';
import { logIn } from './common/api.js';
import { Notice, Problem } from './common/messages.js';
import { useTask } from './common/task.js';

interface LoginProps {
  readonly expired: boolean;
  onLogin(identity: Identity): void;
}

export function Login({ expired, onLogin }: LoginProps): VNode {
  const attempt = useTask<void>();
  const user = useRef<HTMLInputElement>(null);
  const password = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    document.title = 'Log in · pacsql';
    user.current?.focus();
  }, []);

  function submit(event: Event): void {
    event.preventDefault();
    attempt.start(async () => onLogin(await logIn(user.current?.value ?? '', password.current?.value ?? '')));
  }

  return (
    <main class="login">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" width="44" height="44" />
        <div>
          <h1>Log in to pacsql</h1>
          <p class="muted">Use your PostgreSQL login. Your rights and budget are the same as in psql.</p>
        </div>
        {expired && !attempt.error && <Notice>Your session has ended. Log in again to go on.</Notice>}
        <label>
          User
          <input ref={user} name="user" autocomplete="username" autocapitalize="none" spellcheck={false} required />
        </label>
        <label>
          Password
          <input ref={password} name="password" type="password" autocomplete="current-password" />
        </label>
        {attempt.error && <Problem error={attempt.error} />}
        <button class="primary" aria-busy={attempt.running}>
          Log in
        </button>
      </form>
    </main>
  );
}
