import { rounded } from "./statistics.js";

const [WIDTH, LABELS, BARS, ROW] = [720, 150, 470, 20];

/** Groups of horizontal bars, each group to its own scale. A group is `{ title, bars: [{ name, value }] }`. */
export function barChart(title, groups) {
  const text = (x, y, content, extra = "") => `<text x="${x}" y="${y}"${extra}>${content}</text>`;
  const parts = [text(12, 24, title, ' font-size="15" font-weight="bold"')];
  let y = 36;
  for (const group of groups) {
    const longest = Math.max(...group.bars.map(({ value }) => value));
    parts.push(text(12, y + 14, group.title, ' font-weight="bold"'));
    for (const { name, value } of group.bars) {
      y += ROW;
      const width = Math.max(1, Math.round((BARS * value) / longest));
      const fill = name.startsWith("dcps") ? "#1f6feb" : "#9aa4b1";
      parts.push(text(LABELS - 8, y + 12, name, ' text-anchor="end"'));
      parts.push(`<rect x="${LABELS}" y="${y}" width="${width}" height="${ROW - 5}" fill="${fill}"/>`);
      parts.push(text(LABELS + width + 6, y + 12, rounded(value)));
    }
    y += ROW + 6;
  }
  const open = `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" font-family="sans-serif" font-size="12">`;
  return [
    open,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="white"/>',
    ...parts,
    "</svg>\n",
  ].join("\n");
}
