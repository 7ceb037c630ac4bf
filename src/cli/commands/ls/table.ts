import { escapeControls } from "../../../base/escape.js";

/** One line for each row, with the columns aligned. */
export function table(rows: readonly string[][]): string[] {
  const cells = rows.map((row) => row.map(escapeControls));
  const widths = cells[0]?.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths?.[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
