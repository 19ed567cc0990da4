// The running service's side of Windows' service control manager.
import type { ServiceStatusReporter } from '../../platform-types.ts';
import { SECOND_MS } from '../../../electron/common/time.ts';
import { getFfi } from '../../common/ffi.ts';
import { CONTROL_STOP, SERVICE_WIN32_OWN_PROCESS, enableRestartOnFailure, SERVICE_STATES } from './control.ts';
import { packStruct, bindWindowsFunction, registerCallback } from '../system.ts';

/** Sent before SERVICE_CONTROL_SHUTDOWN, which leaves time to close the database. */
const CONTROL_PRESHUTDOWN = 0xf;
const ACCEPT_STOP_AND_PRESHUTDOWN = 0x1 | 0x100;
const ERROR_SERVICE_SPECIFIC = 1066;
const EVENTLOG_ERROR = 1;
const WAIT_HINT_MS = 60 * SECOND_MS;

const registerHandler = bindWindowsFunction(
  'advapi32',
  'intptr_t RegisterServiceCtrlHandlerExW(void *, void *, void *)',
);
const setStatus = bindWindowsFunction('advapi32', 'int SetServiceStatus(intptr_t, void *)');
const openLog = bindWindowsFunction('advapi32', 'intptr_t RegisterEventSourceW(void *, void *)');
const reportEvent = bindWindowsFunction(
  'advapi32',
  'int ReportEventW(intptr_t, uint16_t, uint16_t, uint32_t, void *, uint16_t, uint32_t, void *, void *)',
);

const toWideString = (text: string): Buffer => Buffer.from(`${text}\0`, 'utf16le');

/** Resolves to undefined if this process was started from a terminal. */
export function connectDispatcher(name: string, requestStop: () => void): Promise<ServiceStatusReporter | undefined> {
  const wideName = toWideString(name);
  let handle = 0;
  const setState = (state: number, hasFailed = false): void => {
    const acceptedControls = state === SERVICE_STATES.running ? ACCEPT_STOP_AND_PRESHUTDOWN : 0;
    const exitCodes = hasFailed ? [ERROR_SERVICE_SPECIFIC, 2] : [0, 0];
    setStatus(
      handle,
      Buffer.from(
        Uint32Array.of(SERVICE_WIN32_OWN_PROCESS, state, acceptedControls, ...exitCodes, 0, WAIT_HINT_MS).buffer,
      ),
    );
  };
  const handler = registerCallback('uint32_t ServiceHandler(uint32_t, uint32_t, void *, void *)', (control) => {
    if (control === CONTROL_STOP || control === CONTROL_PRESHUTDOWN) {
      setState(SERVICE_STATES.stopping);
      setImmediate(requestStop);
    }
    return 0;
  });

  return new Promise((resolve) => {
    const reporter: ServiceStatusReporter = {
      reportReady() {
        setState(SERVICE_STATES.running);
        enableRestartOnFailure(name);
      },
      async reportStopped(failure) {
        const text = toWideString(failure ?? '');
        if (failure) reportEvent(openLog(null, wideName), EVENTLOG_ERROR, 0, 0, null, 1, 0, packStruct(text), null);
        setState(SERVICE_STATES.stopped, failure !== undefined);
        await dispatcherExit;
      },
    };
    const serviceMain = registerCallback('void ServiceMain(uint32_t, void *)', () => {
      handle = registerHandler(wideName, handler, null);
      setState(SERVICE_STATES.starting);
      setImmediate(resolve, reporter);
    });
    // The call blocks until the service stops. In a terminal it returns immediately.
    const startDispatcher = getFfi().load('advapi32.dll').func('int StartServiceCtrlDispatcherW(void *)');
    const dispatcherExit = new Promise((resolveExit) =>
      startDispatcher.async(packStruct(wideName, serviceMain, 0, 0), resolveExit),
    );
    void dispatcherExit.then(() => resolve(undefined));
  });
}
