/** The peer of a connection, as identified by the operating system. */
export interface Caller {
  /** The uid, or on Windows the SID. */
  id: string;
  /** The same form as `user.name` in records. */
  name: string;
  home?: string;
  /** True for root, or on Windows an elevated administrator. The right to elevate is not enough. */
  administrator: boolean;
}
