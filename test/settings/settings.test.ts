import { describe, expect, test } from 'vitest';
import { checkSetting, describeSettings, isPrivacySetting, resolveSettings } from '../../src/settings/check.js';
import { DEFAULT_SETTINGS, formatSetting, SETTING_NAMES } from '../../src/settings/definitions.js';
import { ADMIN, ANALYST } from '../ddl/policy-database.js';

const withDefaults = (defaults: Record<string, string>) => ({
  ...ANALYST,
  defaults: new Map(Object.entries(defaults)),
});
const refusal = (sqlstate: string) => expect.objectContaining({ fields: expect.objectContaining({ sqlstate }) });

describe('values', () => {
  test.each([
    ['pac_mi', ' 1 / 128 ', '0.0078125'],
    ['PACSQL.PAC_MI', '1E-3', '0.001'],
    ['pac_mi', '-0', '0'],
    ['pac_clip_support', 'null', 'NULL'],
    ['pac_clip_scale', 'FALSE', 'off'],
    ['privacy_mode', 'DP_Standard', 'dp_standard'],
    ['privacy_answer_ttl', '2 hours', '7200'],
    ['privacy_seed', '', 'NULL'],
  ])('%s = %j is %s', (name, text, value) => expect(checkSetting(name, text, ADMIN).value).toBe(value));

  test.each([
    ...['', 'NULL', 'NaN', 'Infinity', '-1', '1/0', '0/0', '1e-300', '0x10', '1 2'].map((text) => ['pac_mi', text]),
    ['pac_clip_support', '0'],
    ['pac_clip_support', '64.5'],
    ['privacy_noise', 'maybe'],
    ['privacy_mode', 'none'],
    ['privacy_answer_ttl', '1 fortnight'],
    ['dp_delta', '1'],
    ['dp_epsilon', '0'],
    ['privacy_accuracy', '0'],
    ['privacy_accuracy', '2'],
    ['privacy_seed', 'x'.repeat(257)],
  ])('%s = %j is invalid', (name, text) => expect(() => checkSetting(name, text, ADMIN)).toThrow(refusal('22023')));

  test('a misspelt name under pacsql is an error, and other names are not ours', () => {
    expect(['pacsql.pacmi', 'Pac_Mi', 'work_mem', 'app.pac_mi', 'constructor'].map(isPrivacySetting)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
    expect(() => checkSetting('pacsql.pacmi', '1', ADMIN)).toThrow(refusal('42704'));
  });

  test('every default reads back from its own text, and is open to analysts', () => {
    const texts = Object.fromEntries(SETTING_NAMES.map((name) => [name, formatSetting(DEFAULT_SETTINGS[name])]));
    expect(resolveSettings(ANALYST, texts)).toEqual(DEFAULT_SETTINGS);
  });
});

describe('an analyst', () => {
  test.each([
    ['pac_mi', '0'],
    ['pac_clip_support', '63'],
    ['pac_clip_support', 'NULL'],
    ['privacy_noise', 'off'],
    ['privacy_timing', 'off'],
    ['privacy_seed', '1'],
    ['privacy_mode', 'dp_elastic'],
    ['dp_delta', '1e-5'],
  ])('may not have %s = %s, whether setting it or using it', (name, text) => {
    expect(() => checkSetting(name, text, ANALYST)).toThrow(refusal('42501'));
    expect(() => resolveSettings(ANALYST, { [name]: text })).toThrow(refusal('42501'));
  });

  test.each([
    [{}, 'privacy_mode', 'dp_standard', true],
    [{ privacy_mode: 'dp_elastic' }, 'privacy_mode', 'pac', false],
    [{ privacy_mode: 'dp_elastic' }, 'privacy_mode', 'dp_standard', false],
    [{ privacy_mode: 'dp_elastic' }, 'privacy_mode', 'dp_elastic', true],
    [{ pac_mi: '0' }, 'privacy_mode', 'pac', true],
    [{ privacy_mode: 'dp_standard', pac_mi: '0' }, 'privacy_mode', 'pac', false],
    [{ privacy_mode: 'dp_standard', pac_clip_support: 'NULL' }, 'privacy_mode', 'pac', false],
    [{}, 'pac_mi', '4', true],
    [{ pac_mi: '0.0078125' }, 'pac_mi', '0.008', false],
    [{ pac_mi: '0.5' }, 'pac_mi', '0', false],
    [{ pac_mi: '0' }, 'pac_mi', '4', true],
    [{}, 'dp_epsilon', '100', true],
    [{ dp_epsilon: 'NULL' }, 'dp_epsilon', '100', true],
    [{ dp_epsilon: '1' }, 'dp_epsilon', '1.01', false],
    [{ dp_epsilon: '1' }, 'dp_epsilon', 'NULL', false],
    [{}, 'privacy_accuracy', '0.0001', true],
  ])('with the defaults %j, choosing %s = %s is allowed: %s', (defaults, name, text, allowed) => {
    const choose = () => resolveSettings(withDefaults(defaults), { [name]: text });
    if (allowed) expect(choose).not.toThrow();
    else expect(choose).toThrow(refusal('42501'));
  });

  test("tightens from the role's default", () => {
    const role = withDefaults({ pac_mi: '0.001', dp_epsilon: '4', pac_clip_support: 'NULL' });
    expect(
      resolveSettings(role, {
        pac_mi: '',
        dp_epsilon: '2',
        pac_clip_support: '5',
        dp_sum_bound: '10',
        privacy_answer_ttl: '0',
      }),
    ).toMatchObject({
      pac_mi: 0.001,
      dp_epsilon: 2,
      pac_clip_support: 5,
      dp_sum_bound: 10,
      privacy_answer_ttl: 0,
    });
    expect(() => checkSetting('pac_mi', '1/128', role)).toThrow(refusal('42501'));
  });

  test("learns nothing of the role's seed", () => {
    const role = withDefaults({ privacy_seed: 'hunter2' });
    const hidden = expect.objectContaining({
      fields: expect.objectContaining({ detail: expect.not.stringContaining('hunter2') }),
    });
    for (const guess of ['hunter2', 'other']) expect(() => checkSetting('privacy_seed', guess, role)).toThrow(hidden);
    expect(describeSettings(resolveSettings(role), false)).toEqual(describeSettings(DEFAULT_SETTINGS, false));
  });
});
