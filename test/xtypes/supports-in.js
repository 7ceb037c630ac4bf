/** Every TypeSupport in what `loadTypes` gives. */
export function supportsIn(exported) {
  return Object.values(exported).flatMap((value) => {
    if (value?.get_type_name) return value;
    return typeof value === "object" ? supportsIn(value) : [];
  });
}
