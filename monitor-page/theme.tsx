import { useLayoutEffect, useState } from "preact/hooks";

/** The values of CSS's `color-scheme`. */
const THEMES = { "light dark": "System theme", light: "Light", dark: "Dark" };

export function ThemeChoice() {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "light dark");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={({ currentTarget }) => setTheme(currentTarget.value)}>
      {Object.entries(THEMES).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}
