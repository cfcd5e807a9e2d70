import type { BindRequest } from '../rewriter/bind/binder.js';
import { compile, compileOptions } from '../rewriter/compile.js';
import type { Program } from '../rewriter/stages/model.js';
import type { QueryRequest } from './model.js';
import { bindRequestOf } from './vetting.js';

export function compileRequest(request: QueryRequest, onGrowth?: BindRequest['onGrowth']): Program {
  return compile({ ...bindRequestOf(request), onGrowth }, compileOptions(request.session.settings));
}
