// The managed policy: an administrator's settings, which override the user's.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { getPlatform } from '../../../native/platform.ts';
import type { Instance } from '../../instance/paths.ts';
import { tryOrUndefined, describeError, isNotFoundError, UserError } from '../../common/errors.ts';
import { parsePolicy, type ConfigContent } from './parse.ts';
import { policySchema } from './schema.ts';
import { readTextFile, replaceTextFile } from './text-file.ts';

export interface ManagedPolicy {
  /** The policy in effect. */
  content: ConfigContent;
  /** Why the policy file was rejected. */
  problem?: string;
}

/** The policy file is untrusted or empty, so it does not express an administrator's intent. */
class IgnoredPolicyError extends UserError {}

function getLastGoodPolicyPath({ data }: Instance): string {
  return join(data, 'last-good-policy.json');
}

function readLastGoodPolicy(instance: Instance): ConfigContent | undefined {
  return tryOrUndefined(() => policySchema.parse(JSON.parse(readTextFile(getLastGoodPolicyPath(instance)))));
}

function readPolicyText(path: string): string {
  try {
    // Tools truncate a file before they write it.
    const isEmpty = statSync(path).size === 0;
    const permissionProblem = getPlatform().filePermissions.findPermissionProblem(path);
    if (permissionProblem)
      throw new IgnoredPolicyError(`The policy ${path} is not trusted, because ${permissionProblem}.`);
    if (isEmpty) throw new IgnoredPolicyError(`The policy ${path} is empty. To manage nothing, remove it.`);
    return readTextFile(path);
  } catch (error) {
    if (isNotFoundError(error)) return '';
    throw error instanceof IgnoredPolicyError
      ? error
      : new UserError(`Cannot read the policy ${path}: ${describeError(error)}.`);
  }
}

/** An invalid policy unlocks nothing: the last valid one is used, and if there is none this throws. */
export function loadPolicy(instance: Instance): ManagedPolicy {
  try {
    const text = readPolicyText(instance.policy);
    return { content: text ? parsePolicy(text, instance.policy) : {} };
  } catch (error) {
    const content = readLastGoodPolicy(instance);
    if (content) return { content, problem: `${describeError(error)} The last good policy stays in force.` };
    // Any user may have created an untrusted file, so it must not prevent startup.
    if (error instanceof IgnoredPolicyError) return { content: {}, problem: error.message };
    throw error;
  }
}

/** For the agent, which must not stop monitoring because the first policy that it is given is invalid. */
export function loadPolicyOrNone(instance: Instance): ManagedPolicy {
  try {
    return loadPolicy(instance);
  } catch (error) {
    return { content: {}, problem: `${describeError(error)} No policy is in force until it is corrected.` };
  }
}

/** Saves the policy in effect as the fallback for a later startup. Returns whether it differs from the saved copy. */
export function saveLastGoodPolicy(instance: Instance, { content }: ManagedPolicy): boolean {
  const text = JSON.stringify(content);
  if (text === JSON.stringify(readLastGoodPolicy(instance) ?? {})) return false;
  if (text === '{}') rmSync(getLastGoodPolicyPath(instance));
  else replaceTextFile(getLastGoodPolicyPath(instance), text);
  return true;
}
