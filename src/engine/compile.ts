import type { BindRequest } from '../rewriter/bind/binder.js';
import { compile, compileOptions } from '../rewriter/compile.js';
import { operatorsOf } from '../rewriter/plan/traverse.js';
import type { Program } from '../rewriter/stages/model.js';
import type { QueryRequest } from './model.js';
import { bindRequestOf } from './vetting.js';

/** `onGrowth` is also told the number of tables scanned, as if each were a SELECT: joins are the dearest part. */
export function compileRequest(request: QueryRequest, onGrowth?: BindRequest['onGrowth']): Program {
  const { vetting, ...rest } = bindRequestOf(request);
  const query: typeof vetting.query = (bound) => {
    vetting.query(bound);
    onGrowth?.(operatorsOf(bound.plan).filter(({ kind }) => kind === 'scan').length, 0);
  };
  return compile({ ...rest, vetting: { ...vetting, query }, onGrowth }, compileOptions(request.session.settings));
}
