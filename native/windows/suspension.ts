import { closeHandle, bindKernelCall, openProcess } from './system.ts';

const PROCESS_SUSPEND_RESUME = 0x800;

const suspendProcess = bindKernelCall('NtSuspendProcess', 'intptr_t');
const resumeProcess = bindKernelCall('NtResumeProcess', 'intptr_t');

/** Windows counts suspensions, so this resumes first. One resume then always reverses a suspension, as on Unix. */
export function setSuspended(pid: number, isSuspended: boolean): void {
  const process = openProcess(PROCESS_SUSPEND_RESUME, 0, pid);
  const hasFailed = !process || resumeProcess(process) !== 0 || (isSuspended && suspendProcess(process) !== 0);
  if (process) closeHandle(process);
  if (hasFailed) throw Object.assign(new Error('EPERM'), { code: 'EPERM' });
}
