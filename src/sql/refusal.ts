export const SqlState = {
  featureNotSupported: '0A000',
  characterNotInRepertoire: '22021',
  invalidParameterValue: '22023',
  activeTransaction: '25001',
  invalidStatementName: '26000',
  serializationFailure: '40001',
  insufficientPrivilege: '42501',
  syntaxError: '42601',
  ambiguousColumn: '42702',
  undefinedColumn: '42703',
  undefinedObject: '42704',
  duplicateAlias: '42712',
  ambiguousFunction: '42725',
  groupingError: '42803',
  datatypeMismatch: '42804',
  wrongObjectType: '42809',
  cannotCoerce: '42846',
  undefinedFunction: '42883',
  undefinedTable: '42P01',
  undefinedParameter: '42P02',
  invalidColumnReference: '42P10',
  indeterminateDatatype: '42P18',
  windowingError: '42P20',
  configurationLimitExceeded: '53400',
  programLimitExceeded: '54000',
  statementTooComplex: '54001',
  objectNotInPrerequisiteState: '55000',
  queryCanceled: '57014',
  internalError: 'XX000',
} as const;

export interface RefusalFields {
  readonly sqlstate: string;
  readonly detail?: string;
  readonly hint?: string;
  /** Byte offset into the statement's text, as the parser reports locations. */
  readonly location?: number;
}

/** An error meant for the client. It reads like a Postgres error and never holds row data. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly fields: RefusalFields,
  ) {
    super(message);
    this.name = 'Refusal';
  }
}

export function unreachable(value: never): never {
  throw new Error(`unhandled case: ${String((value as { kind?: unknown }).kind ?? value)}`);
}
