import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pipeline } from '../../../electron/agent/pipeline/pipeline.ts';
import { AuthenticationParser } from '../../../electron/agent/sensors/authentication/auth-messages.ts';
import { parseSyslogLine } from '../../../electron/agent/sensors/authentication/syslog-line.ts';
import { isAlert } from '../../../electron/protocol/events/record.ts';

const NOW = new Date(2027, 0, 2, 12).getTime();
const parseLog = (lines: string[]) =>
  new AuthenticationParser().parseEntries(lines.map((line) => parseSyslogLine(`Jan  2 10:00:00 host ${line}`, NOW)!));
const parseEvent = (text: string) => parseLog([text]).events.at(0);
const getAlertIds = (lines: string[]) =>
  new Pipeline('host')
    .run(parseLog(lines).events)
    .filter(isAlert)
    .map(({ rule }) => rule?.id);
const repeatLines = (count: number, createLines: (index: number) => string[]) =>
  Array.from({ length: count }, (_, index) => createLines(index + 1)).flat();

test.each([
  [
    'sshd[1]: Accepted publickey for alice from 192.0.2.1 port 50000 ssh2: ED25519 SHA256:x',
    'alice logged in from 192.0.2.1',
  ],
  ['sshd-session[1]: Failed password for root from 2001:db8::1 port 2 ssh2', 'root failed to log in from 2001:db8::1'],
  [
    'sshd[1]: Failed password for invalid user x from 10.0.0.1 port 1 ssh2 from 192.0.2.1 port 2 ssh2',
    'An unknown user failed to log in from 192.0.2.1',
  ],
  [
    'sshd[1]: message repeated 2 times: [ Failed password for bob from 192.0.2.1 port 2 ssh2]',
    'bob failed to log in from 192.0.2.1',
  ],
  ['sudo:    alice : TTY=pts/0 ; PWD=/home/alice ; USER=root ; COMMAND=/usr/bin/id', 'alice used sudo to act as root'],
  [
    'sudo: bob : user NOT in sudoers ; TTY=pts/1 ; PWD=/ ; USER=root ; COMMAND=/bin/sh',
    'bob was refused sudo to act as root',
  ],
  ['sudo[9]: root : PWD=/ ; USER=web ; ENV=A=b ; COMMAND=/bin/true', 'root used sudo to act as web'],
  ['sudo[9]: bob :  PWD=/home/bob ; USER=root ; COMMAND=/usr/bin/id', 'bob used sudo to act as root'],
  ['sudo-rs[9]: bob : TTY=/dev/pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/id', 'bob used sudo to act as root'],
  [
    'sudo: pam_unix(sudo:auth): authentication failure; logname=bob uid=1000 euid=0 tty=/dev/pts/0 ruser=bob rhost=  user=bob',
    'bob gave sudo a wrong password',
  ],
  ['sshd[1]: Accepted password for ann lee from 192.0.2.1 port 2 ssh2', 'ann lee logged in from 192.0.2.1'],
  ['sshd[1]: error: PAM: Authentication failure for bob from laptop.example', 'bob failed to log in through sshd'],
  ['sshd[1]: Connection closed by 192.0.2.1 port 2 [preauth]', undefined],
  ['sshd[1]: Disconnected from user bob 192.0.2.1 port 2', undefined],
  ['su[3]: FAILED SU (to root) bob on pts/0', 'bob failed to become root'],
  [
    'login[4]: pam_unix(login:session): session opened for user alice(uid=1000) by LOGIN(uid=0)',
    'alice logged in through login',
  ],
  [
    'gdm-password]: pam_unix(gdm-password:auth): authentication failure; logname= uid=0 ruser= rhost=  user=alice',
    'alice failed to log in through gdm-password',
  ],
  ['CRON[5]: pam_unix(cron:session): session opened for user root(uid=0) by (uid=0)', undefined],
  ['sshd[1]: pam_unix(sshd:auth): authentication failure; logname= uid=0 rhost=192.0.2.1  user=root', undefined],
])('%s', (line, message) => {
  expect(parseEvent(line)?.message).toBe(message);
});

test('both time formats, across the new year', () => {
  expect(parseSyslogLine('Dec 31 23:59:58 h su: x', NOW)?.time).toBe(new Date(2026, 11, 31, 23, 59, 58).getTime());
  expect(parseSyslogLine('2027-01-02T10:00:00.123456+01:00 h su[2]: x', NOW)).toEqual({
    time: Date.UTC(2027, 0, 2, 9, 0, 0, 123),
    program: 'su',
    pid: 2,
    message: 'x',
  });
});

test('no line makes the parser throw', async () => {
  const line = 'Jan  2 10:00:00 h sudo: a : TTY=x ; PWD=/ ; USER=root ; COMMAND=/bin/id';
  await fc.assert(
    fc.property(fc.nat(line.length), fc.string({ maxLength: 8 }), (offset, insertedText) => {
      const entry = parseSyslogLine(line.slice(0, offset) + insertedText + line.slice(offset + 1), NOW);
      expect(['authentication', undefined]).toContain(
        entry && new AuthenticationParser().parseEntries([entry]).events[0]?.event.category,
      );
    }),
    { numRuns: 2000 },
  );
});

test('brute force is recorded, a successful guess notifies, and a few failures raise no alert', () => {
  const createAttempts = (failureCount: number) =>
    [...Array<string>(failureCount).fill('Failed'), 'Accepted'].map((outcome) =>
      parseEvent(`sshd[1]: ${outcome} password for bob from 192.0.2.1 port 2 ssh2`)!,
    );
  const getAlertSummaries = (failureCount: number) =>
    new Pipeline('host')
      .run(createAttempts(failureCount))
      .filter(isAlert)
      .map(({ picket }) => [picket.severity, picket.notified]);
  expect(getAlertSummaries(3)).toEqual([]);
  expect(getAlertSummaries(25)).toEqual([
    ['low', false],
    ['high', true],
  ]);
});

const PASSWORD_FAILURE = 'Failed password for bob from 192.0.2.1 port 2 ssh2';
const KEY_FAILURE = 'Failed publickey for bob from 192.0.2.1 port 2 ssh2: ED25519 SHA256:x';
const PAM_FAILURE = 'error: PAM: Authentication failure for bob from 192.0.2.1';
const INTERACTIVE_FAILURE = 'Failed keyboard-interactive/pam for bob from 192.0.2.1 port 2 ssh2';
const MAX_ATTEMPTS_EXCEEDED =
  'error: maximum authentication attempts exceeded for bob from 192.0.2.1 port 2 ssh2 [preauth]';
const CONNECTION_CLOSED = 'Connection closed by authenticating user bob 192.0.2.1 port 2 [preauth]';
const KEY_ACCEPTED = 'Accepted publickey for bob from 192.0.2.1 port 2 ssh2: ED25519 SHA256:y';

test.each([
  ['a reset', 1, [CONNECTION_CLOSED.replace('closed', 'reset')]],
  ['a disconnection', 1, ['Disconnected from authenticating user bob 192.0.2.1 port 2 [preauth]']],
  ['a PAM failure', 1, [PAM_FAILURE]],
  ['a repeated message', 6, [PASSWORD_FAILURE, `message repeated 5 times: [ ${PASSWORD_FAILURE}]`]],
  ['two wrong passwords', 2, [PASSWORD_FAILURE, PASSWORD_FAILURE, CONNECTION_CLOSED]],
  ['two wrong answers', 2, [PAM_FAILURE, INTERACTIVE_FAILURE, PAM_FAILURE, INTERACTIVE_FAILURE, CONNECTION_CLOSED]],
  [
    'keys, an answer and a password',
    2,
    [KEY_FAILURE, KEY_FAILURE, PAM_FAILURE, PASSWORD_FAILURE, MAX_ATTEMPTS_EXCEEDED, CONNECTION_CLOSED],
  ],
  ['too many keys', 1, [KEY_FAILURE, KEY_FAILURE, KEY_FAILURE, MAX_ATTEMPTS_EXCEEDED, CONNECTION_CLOSED]],
  ['wrong keys before the right one', 0, [KEY_FAILURE, KEY_FAILURE, KEY_FAILURE, KEY_ACCEPTED]],
  ['an unknown user who never disconnects', 1, ['Invalid user x from 192.0.2.1 port 2']],
  [
    'an unknown user with one password',
    1,
    [
      'Invalid user x from 192.0.2.1 port 2',
      'Failed none for invalid user x from 192.0.2.1 port 2 ssh2',
      'Failed password for invalid user x from 192.0.2.1 port 2 ssh2',
      'Disconnected from invalid user x 192.0.2.1 port 2 [preauth]',
    ],
  ],
  ['a reused pid', 2, [MAX_ATTEMPTS_EXCEEDED, MAX_ATTEMPTS_EXCEEDED.replace('port 2', 'port 3')]],
])('sshd: %s is %i failed logins', (_title, expectedCount, messages) => {
  const { events } = parseLog(messages.map((message) => `sshd-session[7]: ${message}`));
  expect(events.filter(({ event }) => event.outcome === 'failure').map(({ source }) => source?.ip)).toEqual(
    Array<string>(expectedCount).fill('192.0.2.1'),
  );
});

test('no user name forges the address or is stored', async () => {
  const fragment = fc.constantFrom(
    ' from 10.0.0.1',
    ' 10.0.0.1',
    ' port 1',
    ' ssh2',
    ': RSA',
    ' [preauth]',
    ' for ',
    ']',
    'Zq',
  );
  const template = fc.constantFrom(
    'Invalid user % from 192.0.2.1 port 2',
    'Failed password for invalid user % from 192.0.2.1 port 2 ssh2',
    'Connection reset by invalid user % 192.0.2.1 port 2 [preauth]',
    'error: PAM: Authentication failure for illegal user % from 192.0.2.1',
    'error: maximum authentication attempts exceeded for invalid user % from 192.0.2.1 port 2 ssh2 [preauth]',
  );
  await fc.assert(
    fc.property(template, fc.array(fragment, { maxLength: 6 }), (message, name) => {
      expect(parseLog([`sshd[1]: ${message.replace('%', name.join(''))}`]).events).toMatchObject([
        { source: { ip: '192.0.2.1' }, user: undefined },
      ]);
    }),
    { numRuns: 1000 },
  );
});

test.each([
  'Failed publickey for invalid user x from 192.0.2.1 port 2 ssh2: RSA-CERT SHA256:x ID a from 10.0.0.1 port 1 ssh2: RSA b',
  `Connection closed by invalid user ${'x'.repeat(440)} 10.0.0.1 port 1 [preauth]`,
])('a certificate id, or a message that sshd truncated, forges no address (%#)', (message) => {
  expect(parseEvent(`sshd[1]: ${message}`)).toBeUndefined();
});

test('repetitions past the limit of a batch are counted as lost', () => {
  const { events, lostCount } = parseLog([`sshd[1]: message repeated 999999999 times: [ ${PASSWORD_FAILURE}]`]);
  expect([events.length <= 10_001, events.length + lostCount]).toEqual([true, 999_999_999]);
});

test('an owner with many keys, or two typing mistakes in each of four connections, raises no alert', () => {
  const formatSshdLines = (pid: number, messages: string[]) => messages.map((message) => `sshd[${pid}]: ${message}`);
  expect(
    getAlertIds([
      ...repeatLines(12, (pid) => formatSshdLines(pid, [KEY_FAILURE])),
      ...formatSshdLines(1, [KEY_ACCEPTED]),
    ]),
  ).toEqual([]);
  expect(
    getAlertIds([
      ...repeatLines(4, (pid) => formatSshdLines(pid, [PASSWORD_FAILURE, PASSWORD_FAILURE, CONNECTION_CLOSED])),
      ...formatSshdLines(5, [KEY_ACCEPTED]),
    ]),
  ).toEqual([]);
});

test('only wrong sudo passwords count as guesses, and each once', () => {
  const formatSudoLine = (reason: string) => `sudo: bob : ${reason}PWD=/ ; USER=root ; COMMAND=/bin/id`;
  const pamLine = 'sudo: pam_unix(sudo:auth): authentication failure; logname= uid=1000 ruser=bob rhost=  user=bob';
  const summaryLine = formatSudoLine('1 incorrect password attempt ; ');
  const getAlertsAfter = (count: number, lines: string[]) =>
    getAlertIds([...repeatLines(count, () => lines), formatSudoLine('')]);
  expect([
    getAlertsAfter(20, [formatSudoLine('a password is required ; ')]),
    getAlertsAfter(9, [pamLine, summaryLine]),
  ]).toEqual([[], []]);
  for (const lines of [[pamLine], [summaryLine], [pamLine, summaryLine]])
    expect(getAlertsAfter(10, lines)).toEqual(['picket-password-guessing', 'picket-guessed-password']);
});

test('a login that an ordinary user wrote to the journal is ignored', () => {
  const entries = [
    { program: 'sshd', message: KEY_ACCEPTED },
    { program: 'sshd', message: PASSWORD_FAILURE },
    { program: 'login', message: 'pam_unix(login:session): session opened for user bob' },
    { program: 'sudo', message: 'bob : PWD=/ ; USER=root ; COMMAND=/bin/id' },
  ];
  const getActions = (uid: number) =>
    new AuthenticationParser()
      .parseEntries(entries.map((entry) => ({ ...entry, time: NOW, uid })))
      .events.map(({ event }) => event.action);
  expect([getActions(0), getActions(1000)]).toEqual([['login', 'login', 'login', 'sudo'], ['sudo']]);
});
