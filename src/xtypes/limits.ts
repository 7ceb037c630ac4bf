/** What is accepted of a peer's types. docs/types.md lists the same. */
export const TYPE_LIMITS = {
  /** Of all the type objects of one topic's type. */
  bytes: 1024 * 1024,
  namedTypes: 4096,
  /** Of all its structs and unions, counting inherited ones again. */
  members: 20_000,
  /** Of all the types that are held for one peer. */
  bytesPerPeer: 16 * 1024 * 1024,
  /** Typedefs, collections and bases, directly within each other. */
  nesting: 64,
  /** Types of any kind within each other, when two are compared or one is described. */
  depth: 500,
  nameLength: 1024,
} as const;
