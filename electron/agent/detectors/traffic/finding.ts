import type { Address } from '../../core/ip-address.ts';

export type Direction = 'ingress' | 'egress' | undefined;

/** The initiator and the target of an exchange. The property names are stored with training samples. */
export interface Endpoints {
  client: Address;
  server: Address;
  /** The server's port, or 0. */
  port: number;
  protocol: number;
}

export type TrafficPattern =
  | {
      kind: 'port-scan' | 'sweep' | 'password-guessing' | 'slow-guessing' | 'repeated-requests';
      count: number;
      span: number;
    }
  | { kind: 'flood'; count: number; span: number; sources: number; hasMainSource: boolean }
  | { kind: 'beacon'; count: number; period: number; jitter: number }
  | { kind: 'unusual-traffic'; count: number; score: number };

export type Finding = Endpoints & TrafficPattern;

/** The dependencies of each check. */
export interface Reporter {
  /** Hash seed that keeps a sender from predicting table collisions. */
  readonly seed: number;
  getDirection(endpoints: Endpoints): Direction;
  reportFinding(endpoints: Endpoints, pattern: TrafficPattern): void;
}
