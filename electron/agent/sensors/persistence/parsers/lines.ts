// Splits start-up files into logical lines, by the comment and continuation rules of the program that reads each.

/** A backslash that is not itself escaped, at the end of a line. */
const CONTINUATION_PATTERN = /(?<!\\)(?:\\\\)*\\$/;
const SHELL_QUOTED = /\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs;
const POWERSHELL_QUOTED = /`.|'[^']*'|"(?:[^"`$]|\$(?!\()|\$\([^()"']*\))*"/gs;
const POWERSHELL_QUOTE = /['"\u2018-\u201e]/;

/** Omits blank lines and comments. Only ASCII blanks can precede a comment: any other character starts a command. */
export function splitLines(text: string, commentPattern = /^#/): string[] {
  return text
    .split('\n')
    .filter((line) => !commentPattern.test(line.replace(/^[ \t]+/, '')))
    .map((line) => line.trim())
    .filter(Boolean);
}

/** For sh and sudoers. A backslash in a comment, or before a carriage return, does not continue the line. */
export function splitShellLines(text: string, commentPattern = /^#/): string[] {
  const lines = text.split('\n');
  const lineFragments = lines.map((line, index) => {
    if (!CONTINUATION_PATTERN.test(line)) return `${line}\n`;
    const unquotedLine = line.replace(SHELL_QUOTED, '_');
    const commentIndex = unquotedLine.search(/(?<!\S)#/);
    if (commentIndex >= 0 && commentPattern.test(unquotedLine.slice(commentIndex))) return `${line}\n`;
    const head = line.slice(0, -1);
    // The space between words is part of the entry's id. A word that is split gets none.
    return /\s/.test(head.slice(-1) + (lines[index + 1]?.[0] ?? '')) ? `${head} ` : head;
  });
  return splitLines(lineFragments.join(''), commentPattern);
}

/** systemd also ends a line at a lone CR or NUL, and skips comments inside a continued line. */
export function splitUnitLines(text: string): string[] {
  const commentPattern = /^[ \t]*[#;]/;
  const lineFragments = text
    .split(/\r\n|[\r\n\0]/)
    .filter((line) => !commentPattern.test(line))
    .map((line) => (CONTINUATION_PATTERN.test(line) ? `${line.slice(0, -1)} ` : `${line}\n`));
  return splitLines(lineFragments.join(''), commentPattern);
}

/** A backtick continues a line. After a string that may span lines, `<#` may be data, so nothing more is omitted as a block comment. */
export function splitPowerShellLines(text: string): string[] {
  let [inBlockComment, mayBeInString] = [false, false];
  const lineFragments = text.split(/\r\n?|\n/).map((line) => {
    if (inBlockComment || (!mayBeInString && /^[ \t]*<#/.test(line))) {
      const endIndex = line.indexOf('#>');
      inBlockComment = endIndex < 0;
      line = inBlockComment ? '' : line.slice(endIndex + 2);
    }
    if (/^[ \t]*#/.test(line) && !line.includes('#>')) return '\n';
    const unquotedLine = line.replace(POWERSHELL_QUOTED, '_');
    mayBeInString ||= POWERSHELL_QUOTE.test(unquotedLine);
    return unquotedLine.endsWith('`') && !unquotedLine.includes('#') ? `${line.slice(0, -1)} ` : `${line}\n`;
  });
  return splitLines(lineFragments.join(''), /^(?!.*#>)#/s);
}
