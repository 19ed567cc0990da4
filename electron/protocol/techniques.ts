/** Plain-language descriptions of the MITRE ATT&CK techniques that the built-in detectors report. */
const TECHNIQUE_DESCRIPTIONS: Record<string, string> = {
  T1003: 'stealing stored logins', T1018: 'looking for other computers', T1021: 'logging in to other computers',
  T1027: 'disguising code', T1036: 'posing as something else', T1037: 'running at login', T1046: 'probing ports',
  T1047: 'running commands through WMI', T1048: 'sending data out', T1053: 'scheduling a task',
  T1055: 'hiding inside another program', T1056: 'capturing typing', T1059: 'running commands',
  T1070: 'covering tracks', T1071: 'calling home', T1087: 'listing accounts', T1090: 'relaying traffic',
  T1095: 'calling home', T1098: 'changing an account', T1105: 'downloading tools', T1110: 'guessing passwords',
  T1112: 'changing the registry', T1134: "borrowing another's rights", T1136: 'creating an account',
  T1140: 'decoding hidden content', T1190: 'breaking in through a server', T1197: 'downloading in the background',
  T1203: 'breaking in through an application', T1204: 'getting a user to run it', T1218: 'abusing a system program',
  T1220: 'running code through XSL', T1222: 'changing permissions', T1485: 'destroying data', T1486: 'encrypting data',
  T1490: 'removing backups', T1496: 'using the computer to mine', T1498: 'flooding a network',
  T1499: 'flooding a service', T1505: 'leaving a back door in a server', T1543: 'installing a service',
  T1546: 'running on a trigger', T1547: 'running at start-up', T1548: 'gaining more rights',
  T1552: 'finding unprotected secrets', T1553: 'getting around trust checks', T1555: 'reading a password store',
  T1561: 'wiping a disk', T1562: 'turning off defences', T1564: 'hiding files', T1566: 'phishing',
  T1572: 'tunnelling traffic', T1574: 'hijacking what a program loads', T1611: 'escaping a container',
  T1620: 'running code from memory',
}; // prettier-ignore

export function formatTechnique(id: string): string {
  const description = TECHNIQUE_DESCRIPTIONS[id.slice(0, 5)];
  return description ? `${id} (${description})` : id;
}
