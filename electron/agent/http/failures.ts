import { describeError, getErrorCode } from '../../common/errors.ts';

const TIMEOUT_MESSAGE = 'the server does not answer';
const CONNECTION_CLOSED_MESSAGE = 'the server closed the connection';
/** Messages by error code, for the failures that are expected while the host is offline. */
const TRANSIENT_ERROR_MESSAGES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: "the server's name was not found",
  EAI_AGAIN: "the server's name could not be looked up",
  ENETUNREACH: 'the network is down',
  EHOSTUNREACH: 'the server cannot be reached',
  ECONNRESET: CONNECTION_CLOSED_MESSAGE,
  EPIPE: CONNECTION_CLOSED_MESSAGE,
  UND_ERR_SOCKET: CONNECTION_CLOSED_MESSAGE,
  ETIMEDOUT: TIMEOUT_MESSAGE,
  UND_ERR_CONNECT_TIMEOUT: TIMEOUT_MESSAGE,
  UND_ERR_HEADERS_TIMEOUT: TIMEOUT_MESSAGE,
  UND_ERR_BODY_TIMEOUT: 'the server stopped answering',
};
const CERTIFICATE_ERROR_CODE = /CERT|UNABLE_TO_VERIFY/;

/** A failure that is likely to resolve without intervention. */
export class TransientError extends Error {
  constructor(
    message: string,
    /** The delay from the server's Retry-After header. */
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === 'TimeoutError';
}

export function isTransientError(error: unknown): boolean {
  return error instanceof TransientError || isTimeout(error) || getErrorCode(error) in TRANSIENT_ERROR_MESSAGES;
}

export function describeFailure(error: unknown): string {
  if (isTimeout(error)) return 'the server did not finish its answer within the time limit';
  const code = getErrorCode(error);
  if (code.startsWith('ERR_SSL_'))
    return `TLS failed: ${code.slice('ERR_SSL_'.length).toLowerCase().replaceAll('_', ' ')}`;
  return (
    TRANSIENT_ERROR_MESSAGES[code] ??
    (CERTIFICATE_ERROR_CODE.test(code)
      ? `the server's certificate is not trusted: ${describeError(error)}`
      : describeError(error))
  );
}
