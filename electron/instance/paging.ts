import { MAX_PAGE_SIZE, type SearchPage } from '../protocol/history.ts';
import type { RpcParams } from '../protocol/rpc/methods.ts';

export interface Searcher {
  call(method: 'search', params: RpcParams<'search'>): Promise<SearchPage>;
}

/** Iterates over the result pages until they are exhausted or `limit` records have been yielded. */
export async function* iteratePages(
  searcher: Searcher,
  { limit, ...filter }: RpcParams<'search'>,
): AsyncGenerator<SearchPage> {
  for (let nextCursor: SearchPage['rest'] = {}; nextCursor && limit > 0;) {
    const page: SearchPage = await searcher.call('search', {
      ...filter,
      ...nextCursor,
      limit: Math.min(limit, MAX_PAGE_SIZE),
    });
    yield page;
    limit -= page.records.length;
    nextCursor = page.rest;
  }
}

export async function findAllRecords(searcher: Searcher, params: RpcParams<'search'>): Promise<SearchPage['records']> {
  const records: SearchPage['records'] = [];
  for await (const page of iteratePages(searcher, params)) records.push(...page.records);
  return records;
}
