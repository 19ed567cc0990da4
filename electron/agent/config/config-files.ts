import type { Instance } from '../../instance/paths.ts';
import { describeError } from '../../common/errors.ts';
import type { PicketRecord } from '../../protocol/events/record.ts';
import * as health from '../core/health-records.ts';
import { readConfig, resolveConfig, type Config } from './config.ts';
import { describeRejectedConfig, readConfigOrLastGood, saveLastGoodConfig } from './last-good-config.ts';
import type { ConfigContent } from './parse.ts';
import { loadPolicyOrNone, saveLastGoodPolicy, type ManagedPolicy } from './policy.ts';

/**
 * A running agent's configuration and policy. Each falls back to its last valid content independently, so that a user
 * cannot block a new policy with an invalid configuration.
 */
export class ConfigFiles {
  private userConfig: ConfigContent;
  private policy: ManagedPolicy;
  private configProblem: string | undefined;
  private policyProblem: string | undefined;

  /** Throws if the configuration is invalid and has no last valid copy. */
  constructor(private readonly instance: Instance) {
    this.userConfig = readConfigOrLastGood(instance).content;
    this.policy = loadPolicyOrNone(instance);
  }

  get problems(): string[] {
    return [this.configProblem, this.policyProblem].filter((problem) => problem !== undefined);
  }

  getConfig(): Config {
    return resolveConfig(this.userConfig, this.policy.content, this.instance);
  }

  /** Reloads both files, and returns the records to store. The caller holds the instance lock. */
  reloadFiles(): PicketRecord[] {
    return [...this.reloadUserConfig(), ...this.reloadPolicy()];
  }

  private reloadUserConfig(): PicketRecord[] {
    const previousProblem = this.configProblem;
    try {
      this.userConfig = readConfig(this.instance);
    } catch (error) {
      this.configProblem = describeRejectedConfig(error);
      return this.configProblem === previousProblem ? [] : [health.createConfigRejectedAlert(describeError(error))];
    }
    try {
      saveLastGoodConfig(this.instance, this.userConfig);
      this.configProblem = undefined;
    } catch (error) {
      this.configProblem = `Cannot keep a copy of the settings in ${this.instance.data}: ${describeError(error)}.`;
    }
    return [];
  }

  reloadPolicy(): PicketRecord[] {
    const previousProblem = this.policyProblem;
    const records: PicketRecord[] = [];
    try {
      const policy = loadPolicyOrNone(this.instance);
      this.policyProblem = policy.problem;
      // The saved copy is used only at startup, because a user who runs the agent could alter it.
      if (!policy.problem) this.policy = policy;
      // Only an administrator can have made the change, so nobody has to review it.
      if (saveLastGoodPolicy(this.instance, this.policy))
        records.push(
          health.createHostEvent('policy-changed', `The managed policy ${this.instance.policy} was changed`),
        );
    } catch (error) {
      this.policyProblem = describeError(error);
    }
    if (this.policyProblem && this.policyProblem !== previousProblem)
      records.push(health.createConfigRejectedAlert(this.policyProblem));
    return records;
  }
}
