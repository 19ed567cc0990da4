import '@tensorflow/tfjs-backend-wasm';
import { setBackend } from '@tensorflow/tfjs-core';

/** The back end loads its .wasm file from the bundle's directory. */
export async function startWasmBackend(): Promise<void> {
  if (!(await setBackend('wasm'))) throw new Error("TensorFlow.js's WebAssembly back end did not start.");
}
