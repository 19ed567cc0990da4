// Thompson's construction with a lazily built deterministic automaton. Matching never backtracks.
// Hand-written for its step budget. re2js matches as fast but has none, so crafted input can cost it 15 times more on
// every event. re2-wasm is 4 times slower, and V8's linear engine rejects a third of SigmaHQ's patterns.
import { WORD_RANGES, type Assertion, type CharacterSet, type Ranges, type RegexNode } from './regex-syntax.ts';

/** Maximum budget of construction steps for one pattern. Each input character adds STEPS_PER_CHARACTER. */
const MAX_STEP_BUDGET = 3_000_000;
const STEPS_PER_CHARACTER = 8;
/** Above this many cached positions and transitions, the state cache is cleared. */
const MAX_CACHE_SIZE = 700_000;
const RUN_PROBE_COUNT = 8;
const ASCII_SIZE = 128;
const ACCEPT = 0;
const END_OF_TEXT = -1;

/** Thrown when matching exhausts the pattern's budget of construction steps. */
export class RegexBudgetError extends Error {}

type Instruction = { set: CharacterSet; next: number } | { assertion?: Assertion; targets: number[] };
type CharacterContext = 'edge' | 'newline' | 'word' | 'other';

interface State {
  positions: number[];
  previous: CharacterContext;
  /** Indexed by ASCII code: 1 if the cached transition leads to this same state. */
  selfLoops: Uint8Array;
  /** Indexed by character class. */
  next: (State | undefined)[];
}

const MATCHED_STATE: State = { positions: [], previous: 'edge', selfLoops: new Uint8Array(), next: [] };

function isInRanges(ranges: Ranges, code: number): boolean {
  return ranges.some(([low, high]) => code >= low && code <= high);
}

function matchesCharacter({ ranges, negated, ignoreCase }: CharacterSet, code: number): boolean {
  const character = String.fromCharCode(code);
  const caseVariants = ignoreCase ? [character.toLowerCase(), character.toUpperCase()] : [];
  const codes = caseVariants.filter(({ length }) => length === 1).map((variant) => variant.charCodeAt(0));
  return (
    [code, ...codes.filter((variant) => variant < 128 === code < 128)].some((candidateCode) =>
      isInRanges(ranges, candidateCode),
    ) !== negated
  );
}

function getCharacterContext(code: number): CharacterContext {
  return code === END_OF_TEXT ? 'edge' : code === 10 ? 'newline' : isInRanges(WORD_RANGES, code) ? 'word' : 'other';
}

function isAssertionSatisfied(assertion: Assertion, before: CharacterContext, after: CharacterContext): boolean {
  if (assertion.endsWith('boundary'))
    return ((before === 'word') !== (after === 'word')) === (assertion === 'boundary');
  const outerContext = assertion.endsWith('start') ? before : after;
  return outerContext === 'edge' || (outerContext === 'newline' && assertion.startsWith('line'));
}

function getMinMatchLength(node: RegexNode): number {
  if (node.is === 'set' || node.is === 'assertion') return Number(node.is === 'set');
  if (node.is === 'repeat') return node.min * getMinMatchLength(node.of);
  const lengths = node.of.map(getMinMatchLength);
  return node.is === 'choice' ? Math.min(...lengths) : lengths.reduce((sum, length) => sum + length, 0);
}

/** A long run of one class, such as a digest, that every match must have. */
function findRequiredRun(node: RegexNode): { set: CharacterSet; stride: number } | undefined {
  if (node.is === 'sequence') return node.of.map(findRequiredRun).find(Boolean);
  if (node.is !== 'repeat' || node.of.is !== 'set' || node.min < 2 * RUN_PROBE_COUNT) return undefined;
  return { set: node.of, stride: Math.floor(node.min / RUN_PROBE_COUNT) };
}

export class LinearRegex {
  private readonly program: Instruction[] = [{ targets: [] }];
  private readonly entry: number;
  private readonly hasAssertions: boolean;
  private readonly minMatchLength: number;
  private readonly requiredRun: ReturnType<typeof findRequiredRun>;
  private readonly sets = new Set<CharacterSet>();
  /** Characters that every part of the pattern treats alike share a class. Class 0 is the end of the text. */
  private readonly classes = [
    { signature: '', neighbour: getCharacterContext(END_OF_TEXT), sets: new Set<CharacterSet>() },
  ];
  private readonly classByCode: number[] = [];
  private readonly states = new Map<string, State>();
  private startState: State;
  private cacheSize = 0;
  private stepBudget = MAX_STEP_BUDGET;

  constructor(pattern: RegexNode) {
    this.entry = this.emitNode(pattern, ACCEPT);
    this.hasAssertions = this.program.some((instruction) => 'assertion' in instruction);
    this.minMatchLength = getMinMatchLength(pattern);
    this.requiredRun = findRequiredRun(pattern);
    this.startState = this.getOrCreateState([], 'edge');
  }

  test(text: string): boolean {
    this.stepBudget = Math.min(MAX_STEP_BUDGET, this.stepBudget + STEPS_PER_CHARACTER * (text.length + 1));
    if (text.length < this.minMatchLength || !this.mayContainRun(text)) return false;
    let state = this.startState;
    for (let index = 0; index < text.length && state !== MATCHED_STATE; index++) {
      // Fast path: most characters are self-loops, and skipping them needs no dependent table lookups.
      const { selfLoops } = state;
      let code = text.charCodeAt(index);
      while (code < ASCII_SIZE && selfLoops[code] === 1 && index + 1 < text.length) code = text.charCodeAt(++index);
      const classIndex = this.classByCode[code] ?? this.classifyCharacter(code);
      const next = state.next[classIndex] ?? this.computeTransition(state, classIndex);
      if (next === state && code < ASCII_SIZE) selfLoops[code] = 1;
      state = next;
    }
    return state === MATCHED_STATE || (state.next[0] ?? this.computeTransition(state, 0)) === MATCHED_STATE;
  }

  /** Samples every `stride`-th character. The required run would cover RUN_PROBE_COUNT consecutive samples. */
  private mayContainRun(text: string): boolean {
    const { requiredRun } = this;
    let consecutiveCount = 0;
    for (
      let index = 0;
      requiredRun && index < text.length && consecutiveCount < RUN_PROBE_COUNT;
      index += requiredRun.stride
    ) {
      const code = text.charCodeAt(index);
      consecutiveCount = this.classes[this.classByCode[code] ?? this.classifyCharacter(code)]!.sets.has(requiredRun.set)
        ? consecutiveCount + 1
        : 0;
    }
    return !requiredRun || consecutiveCount === RUN_PROBE_COUNT;
  }

  /** Returns the index of the instruction that matches `node` and continues at `next`. */
  private emitNode(node: RegexNode, next: number): number {
    const addInstruction = (instruction: Instruction): number => this.program.push(instruction) - 1;
    if (node.is === 'set') {
      this.sets.add(node);
      return addInstruction({ set: node, next });
    }
    if (node.is === 'assertion') return addInstruction({ assertion: node.kind, targets: [next] });
    if (node.is !== 'repeat') {
      if (node.is === 'choice')
        return addInstruction({ targets: node.of.map((branch) => this.emitNode(branch, next)) });
      return node.of.reduceRight((continuation, part) => this.emitNode(part, continuation), next);
    }
    let entry = next;
    if (node.max === Infinity) {
      const targets = [next];
      entry = addInstruction({ targets });
      targets.push(this.emitNode(node.of, entry));
    } else
      for (let optionalIndex = node.min; optionalIndex < node.max; optionalIndex++)
        entry = addInstruction({ targets: [next, this.emitNode(node.of, entry)] });
    for (let copyIndex = 0; copyIndex < node.min; copyIndex++) entry = this.emitNode(node.of, entry);
    return entry;
  }

  private consumeBudget(stepCount: number): void {
    if (this.stepBudget <= 0) throw new RegexBudgetError();
    this.stepBudget -= stepCount;
  }

  private classifyCharacter(code: number): number {
    this.consumeBudget(4 * this.sets.size + this.classes.length);
    const allSets = [...this.sets];
    const memberships = allSets.map((set) => Number(matchesCharacter(set, code)));
    const neighbor = getCharacterContext(code);
    const signature = neighbor + memberships.join('');
    let classIndex = this.classes.findIndex((characterClass) => characterClass.signature === signature);
    if (classIndex < 0)
      classIndex =
        this.classes.push({
          signature,
          neighbour: neighbor,
          sets: new Set(allSets.filter((_, index) => memberships[index])),
        }) - 1;
    return (this.classByCode[code] = classIndex);
  }

  private computeTransition(sourceState: State, classIndex: number): State {
    const { neighbour: neighbor, sets } = this.classes[classIndex]!;
    // A match may begin anywhere, so the entry is always among the positions.
    const closure = new Set([this.entry, ...sourceState.positions]);
    const positions: number[] = [];
    for (const position of closure) {
      const instruction = this.program[position]!;
      if ('set' in instruction) {
        if (sets.has(instruction.set)) positions.push(instruction.next);
      } else if (!instruction.assertion || isAssertionSatisfied(instruction.assertion, sourceState.previous, neighbor))
        for (const target of instruction.targets) closure.add(target);
    }
    this.consumeBudget(closure.size + 32);
    return (sourceState.next[classIndex] = closure.has(ACCEPT)
      ? MATCHED_STATE
      : this.getOrCreateState(positions, this.hasAssertions ? neighbor : 'edge'));
  }

  private getOrCreateState(positions: number[], previous: CharacterContext): State {
    if (this.cacheSize > MAX_CACHE_SIZE) {
      this.states.clear();
      this.cacheSize = 0;
      this.startState = this.getOrCreateState([], 'edge');
    }
    const key = previous + String.fromCharCode(...Uint16Array.from(positions).sort());
    let state = this.states.get(key);
    if (!state) {
      this.states.set(key, (state = { positions, previous, selfLoops: new Uint8Array(ASCII_SIZE), next: [] }));
      this.cacheSize += positions.length + this.classes.length + 64;
    }
    return state;
  }
}
