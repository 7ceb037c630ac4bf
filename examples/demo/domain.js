/** Not the usual 0, so that the demonstration meets none of your own programs. */
export const DOMAIN = 7;
