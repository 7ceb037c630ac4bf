const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const TIME = new Intl.DateTimeFormat("en", CLOCK);
const EXACT_TIME = new Intl.DateTimeFormat("en", { ...CLOCK, fractionalSecondDigits: 3 });
const BYTE_UNITS = ["B", "kB", "MB", "GB"];

export const formatTime = (time: number) => TIME.format(time);
export const formatExactTime = (time: number) => EXACT_TIME.format(time);
export const formatRate = (perSecond: number) => `${THREE_DIGITS.format(perSecond)}/s`;

export function formatBandwidth(bytesPerSecond: number): string {
  const power = Math.max(0, Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(bytesPerSecond) / 3)));
  return `${THREE_DIGITS.format(bytesPerSecond / 1000 ** power)} ${BYTE_UNITS[power]}/s`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Whether each word of `search` is in one of the texts, in any letter case. */
export function matches(search: string, texts: readonly (string | undefined)[]): boolean {
  const text = texts.join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
