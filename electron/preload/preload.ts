import { contextBridge, ipcRenderer, webUtils } from 'electron';
import {
  CALL_CHANNEL,
  MESSAGE_CHANNEL,
  READY_CHANNEL,
  TASK_CHANNEL,
  type PreloadBridge,
  type WindowMessage,
} from '../protocol/rpc/ipc.ts';

const bridge: PreloadBridge = {
  call: (method, params) => ipcRenderer.invoke(CALL_CHANNEL, { method, params }),
  perform: (task, params) => ipcRenderer.invoke(TASK_CHANNEL, { task, params }),
  // Electron 29 added `webUtils.getPathForFile` and 32 removed `File.path`, so neither works in both 25 and
  // current releases.
  getFilePath: (file: File & { path?: string }) => file.path ?? webUtils.getPathForFile(file),
  listen(listener) {
    ipcRenderer.on(MESSAGE_CHANNEL, (_event, message: WindowMessage) => listener(message));
    ipcRenderer.send(READY_CHANNEL);
  },
};

contextBridge.exposeInMainWorld('picket', bridge);
