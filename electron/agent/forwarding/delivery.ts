import type { Document } from './documents.ts';
import { RequestRejectedError, type Rejection, type Sink } from './sink.ts';

/** After this many rejections and no acceptance, the receiver is checked before more requests are spent on it. */
export const RECEIVER_CHECK_REJECTIONS = 8;

export interface DeliveryOptions {
  signal: AbortSignal;
  /** Ids that the receiver has accepted. They are skipped, and `deliverDocuments` adds to them. */
  acceptedIds: Set<string>;
  /** Called at most once, if nothing has been accepted. It throws to abort the delivery. */
  checkReceiver?(rejections: Rejection[]): Promise<void>;
}

/** Bisects each request that is rejected, and returns the documents that the receiver rejects individually. */
export async function deliverDocuments(
  sink: Sink,
  documents: Document[],
  options: DeliveryOptions,
): Promise<Rejection[]> {
  const { signal, acceptedIds } = options;
  const pendingDocuments = documents.filter(({ id }) => !acceptedIds.has(id));
  const rejections: Rejection[] = [];
  let isReceiverVerified = false;

  const sendBatch = async (batch: Document[]): Promise<void> => {
    let batchRejections: Rejection[];
    try {
      batchRejections = await sink.send(batch, signal);
    } catch (error) {
      if (!(error instanceof RequestRejectedError)) throw error;
      if (batch.length > 1) {
        await sendBatch(batch.slice(0, batch.length >> 1));
        return sendBatch(batch.slice(batch.length >> 1));
      }
      batchRejections = [{ document: batch[0]!, cause: error.message }];
    }
    const rejectedDocuments = new Set(batchRejections.map(({ document }) => document));
    for (const document of batch) if (!rejectedDocuments.has(document)) acceptedIds.add(document.id);
    rejections.push(...batchRejections);
    isReceiverVerified ||= rejectedDocuments.size < batch.length;
    if (isReceiverVerified || rejections.length < Math.min(RECEIVER_CHECK_REJECTIONS, pendingDocuments.length)) return;
    await options.checkReceiver?.(rejections);
    isReceiverVerified = true;
  };

  if (pendingDocuments.length > 0) await sendBatch(pendingDocuments);
  return rejections;
}
