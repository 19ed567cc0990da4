// What the network page shows.

/** Two hosts that have exchanged packets or, without packet capture, a connection. */
export interface Talker {
  client: string;
  server: string;
  /** The server's port, or 0. */
  port: number;
  transport: string;
  direction?: 'ingress' | 'egress';
  program?: string;
  /** These three come from packets. The score is that of the last frame. */
  packets?: number;
  bytes?: number;
  score?: number;
}

/** Scores of the frames in one minute. A score above 0.5 is anomalous. */
export interface ScoreBucket {
  time: number;
  frames: number;
  total: number;
  peak: number;
}

export interface ModelUpdate {
  time: number;
  learned: number;
  promoted: number;
  added: number;
  dropped: number;
  weights: number[];
}

export interface TrafficView {
  talkers: Talker[];
  /** Absent where packets are not captured. */
  ensemble?: {
    network: string;
    /** Progress towards training the first models, from 0 to 1. */
    progress: number;
    onProbation: number;
    /** Oldest first. */
    scores: ScoreBucket[];
    updates: ModelUpdate[];
  };
}
