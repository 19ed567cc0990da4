export type OperatingSystem = 'linux' | 'windows' | 'macos';

/** The fields of a record that indicate its operating system. */
interface OperatingSystemFields {
  host?: { os?: { type: OperatingSystem } };
  process?: { executable?: string; parent?: { executable?: string } };
  file?: { path: string };
}

/** Recordings and older records have no `host.os`, so it is inferred from their paths. */
export function getOperatingSystem({ host, process, file }: OperatingSystemFields): OperatingSystem {
  if (host?.os) return host.os.type;
  const paths = [process?.executable, process?.parent?.executable, file?.path].filter((path) => path !== undefined);
  if (paths.some((path) => /^\/(Applications|System|Library|Users|Volumes|private)\/|^\/sbin\/launchd$/.test(path)))
    return 'macos';
  return paths[0]?.startsWith('/') ? 'linux' : 'windows';
}
