export function sigmoid(margin: number): number {
  return 1 / (1 + Math.exp(-margin));
}

export function toLogOdds(probability: number): number {
  const clampedProbability = Math.min(1 - 1e-6, Math.max(1e-6, probability));
  return Math.log(clampedProbability / (1 - clampedProbability));
}
